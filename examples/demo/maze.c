// Digs random mazes with Prim's algorithm, solves them with A*, and draws the last one.
// Usage: maze [SIDE [ROUNDS]]
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NORTH, EAST, SOUTH, WEST, DIRECTIONS };

typedef struct {
  bool open[DIRECTIONS], seen, on_path;
  int parent, steps;
} Cell;

typedef struct {
  int cost, from, direction;
} Move;

typedef struct {
  int side, queued;
  unsigned seed;
  Cell *cells;
  Move *queue;
} Maze;

void *allocate(size_t count, size_t size) {
  void *block = calloc(count, size);
  if (!block) {
    perror("maze");
    exit(1);
  }
  return block;
}

void swap_moves(Move *a, Move *b) {
  Move held = *a;
  *a = *b;
  *b = held;
}

bool is_cheaper(const Move *a, const Move *b) { return a->cost != b->cost ? a->cost < b->cost : a->from < b->from; }

void push_move(Maze *maze, Move move) {
  Move *heap = maze->queue;
  int at = maze->queued++;
  for (heap[at] = move; at > 0 && is_cheaper(&heap[at], &heap[(at - 1) / 2]); at = (at - 1) / 2)
    swap_moves(&heap[at], &heap[(at - 1) / 2]);
}

Move pop_move(Maze *maze) {
  Move *heap = maze->queue, cheapest = heap[0];
  heap[0] = heap[--maze->queued];
  for (int at = 0, child; (child = 2 * at + 1) < maze->queued; at = child) {
    if (child + 1 < maze->queued && is_cheaper(&heap[child + 1], &heap[child]))
      child++;
    if (!is_cheaper(&heap[child], &heap[at]))
      break;
    swap_moves(&heap[at], &heap[child]);
  }
  return cheapest;
}

// Returns -1 at the edge.
int neighbour(const Maze *maze, int cell, int direction) {
  int x = cell % maze->side + (direction == EAST) - (direction == WEST);
  int y = cell / maze->side + (direction == SOUTH) - (direction == NORTH);
  return x < 0 || y < 0 || x >= maze->side || y >= maze->side ? -1 : y * maze->side + x;
}

// The two uses of `explore` differ in this rule alone. A negative cost forbids the move.
typedef int Cost(Maze *maze, int from, int direction);

int random_cost(Maze *maze, int from, int direction) {
  (void)from, (void)direction;
  maze->seed = maze->seed * 1664525 + 1013904223;
  return maze->seed >> 12;
}

int path_cost(Maze *maze, int from, int direction) {
  if (!maze->cells[from].open[direction])
    return -1;
  int to = neighbour(maze, from, direction);
  return maze->cells[from].steps + 2 * maze->side - to % maze->side - to / maze->side;
}

void visit(Maze *maze, int cell, Cost *cost_of) {
  maze->cells[cell].seen = true;
  for (int direction = 0; direction < DIRECTIONS; direction++) {
    int to = neighbour(maze, cell, direction);
    int cost = to < 0 || maze->cells[to].seen ? -1 : cost_of(maze, cell, direction);
    if (cost >= 0)
      push_move(maze, (Move){cost, cell, direction});
  }
}

// Opens the cheapest way from the first cell to each other, until it reaches `goal`.
void explore(Maze *maze, Cost *cost_of, int goal) {
  for (int cell = 0; cell < maze->side * maze->side; cell++)
    maze->cells[cell].seen = false;
  maze->queued = 0;
  visit(maze, 0, cost_of);
  for (int to = 0; maze->queued > 0 && to != goal;) {
    Move move = pop_move(maze);
    to = neighbour(maze, move.from, move.direction);
    Cell *from = &maze->cells[move.from], *cell = &maze->cells[to];
    if (cell->seen)
      continue;
    from->open[move.direction] = cell->open[(move.direction + 2) % DIRECTIONS] = true;
    cell->parent = move.from;
    cell->steps = from->steps + 1;
    visit(maze, to, cost_of);
  }
}

void dig(Maze *maze) {
  memset(maze->cells, 0, sizeof(Cell) * maze->side * maze->side);
  explore(maze, random_cost, -1);
}

int solve(Maze *maze) {
  int goal = maze->side * maze->side - 1;
  explore(maze, path_cost, goal);
  for (int cell = goal; cell != 0; cell = maze->cells[cell].parent)
    maze->cells[cell].on_path = true;
  maze->cells[0].on_path = true;
  return maze->cells[goal].steps;
}

void draw_row(const Maze *maze, const Cell *row) {
  for (int x = 0; x < maze->side; x++)
    printf("+%s", row[x].open[NORTH] ? "   " : "---");
  puts("+");
  for (int x = 0; x < maze->side; x++)
    printf("%c %c ", row[x].open[WEST] ? ' ' : '|', row[x].on_path ? '*' : ' ');
  puts("|");
}

void draw(const Maze *maze) {
  for (int y = 0; y < maze->side; y++)
    draw_row(maze, &maze->cells[y * maze->side]);
  for (int x = 0; x < maze->side; x++)
    printf("+---");
  puts("+");
}

int main(int argc, char **argv) {
  int side = argc > 1 ? atoi(argv[1]) : 12, rounds = argc > 2 ? atoi(argv[2]) : 1;
  if (side < 2 || side > 4096 || rounds < 1) {
    fputs("usage: maze [SIDE [ROUNDS]], with a side from 2 to 4096\n", stderr);
    return 2;
  }
  Maze maze = {.side = side, .seed = 1};
  maze.cells = allocate(side * side, sizeof(Cell));
  maze.queue = allocate(side * side * DIRECTIONS, sizeof(Move));
  long steps = 0;
  for (int round = 0; round < rounds; round++) {
    dig(&maze);
    steps += solve(&maze);
  }
  draw(&maze);
  printf("%ld steps on average\n", steps / rounds);
  free(maze.cells);
  free(maze.queue);
}
