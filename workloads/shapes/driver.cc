// Keeps a map of areas with Boost.Geometry. A command's text lists points, which are moved to a random place.
// Clang rejects how older versions of Boost step past the ends of these enumerations, unless they have a fixed type.
#define int_float_mixture_enum                                                                                         \
  int_float_mixture_enum:                                                                                              \
  int
#define sign_mixture_enum                                                                                              \
  sign_mixture_enum:                                                                                                   \
  int
#define udt_builtin_mixture_enum                                                                                       \
  udt_builtin_mixture_enum:                                                                                            \
  int
#include <boost/numeric/conversion/int_float_mixture_enum.hpp>
#include <boost/numeric/conversion/sign_mixture_enum.hpp>
#include <boost/numeric/conversion/udt_builtin_mixture_enum.hpp>
#undef int_float_mixture_enum
#undef sign_mixture_enum
#undef udt_builtin_mixture_enum

#include <boost/geometry.hpp>

#include "script.h"

namespace geo = boost::geometry;
using Point = geo::model::d2::point_xy<double>;
using Box = geo::model::box<Point>;
using Line = geo::model::linestring<Point>;
using Polygon = geo::model::polygon<Point>;
using Region = geo::model::multi_polygon<Polygon>;
using Entry = std::pair<Box, size_t>;

static std::vector<Polygon> areas;
static geo::index::rtree<Entry, geo::index::quadratic<8>> tree;
static unsigned width = 1000;

static void add_measure(double measure) { add_number(std::llround(measure * 16)); }

// Reads "X Y,X Y;X Y,X Y" as two lines.
static std::vector<Line> place(const char *text) {
  std::vector<Line> lines(1);
  double x = random_below(width), y = random_below(width);
  for (char *end; *text; text = *end ? end + 1 : end) {
    long right = strtol(text, &end, 10), up = strtol(end, &end, 10);
    lines.back().emplace_back(x + right, y + up);
    if (*end == ';')
      lines.emplace_back();
  }
  return lines;
}

// The first line is the outline, and the others are holes.
static Polygon enclose(const std::vector<Line> &lines) {
  Polygon polygon;
  polygon.outer().assign(lines[0].begin(), lines[0].end());
  for (size_t i = 1; i < lines.size(); i++)
    polygon.inners().emplace_back(lines[i].begin(), lines[i].end());
  geo::correct(polygon);
  return polygon;
}

template <typename Query> static std::vector<Entry> find(const Query &query) {
  std::vector<Entry> found;
  tree.query(query, std::back_inserter(found));
  return found;
}

static void add_area(const Polygon &area) {
  add_measure(geo::perimeter(area));
  tree.insert({geo::return_envelope<Box>(area), areas.size()});
  areas.push_back(area);
}

static void overlay(const std::string &command, const Polygon &shape) {
  for (auto &entry : find(geo::index::intersects(geo::return_envelope<Box>(shape)))) {
    Region result;
    if (command == "clip")
      geo::intersection(shape, areas[entry.second], result);
    else
      geo::union_(shape, areas[entry.second], result);
    add_measure(geo::area(result));
    if (command == "merge" && result.size() == 1) {
      tree.remove(entry);
      return add_area(result[0]);
    }
  }
}

static void follow(const Line &route) {
  Line simple;
  geo::simplify(route, simple, 4.0);
  add_measure(geo::length(simple));
  for (auto &entry : find(geo::index::intersects(geo::return_envelope<Box>(simple))))
    add_number(geo::intersects(simple, areas[entry.second]));
}

static void run(const char *name, char *text) {
  std::string command = name;
  if (command == "width") {
    width = atoi(text);
  } else if (command == "add") {
    add_area(enclose(place(text)));
  } else if (command == "hull") {
    Polygon hull;
    geo::convex_hull(place(text)[0], hull);
    add_area(hull);
  } else if (command == "clip" || command == "join" || command == "merge") {
    overlay(command, enclose(place(text)));
  } else if (command == "route") {
    follow(place(text)[0]);
  } else if (command == "near") {
    Point point = place(text)[0][0];
    for (auto &entry : find(geo::index::nearest(point, 5))) {
      add_measure(geo::distance(point, areas[entry.second]));
      add_measure(geo::return_centroid<Point>(areas[entry.second]).x());
    }
  } else {
    fail("no such command", name);
  }
}

int main(int argc, char **argv) { return run_script(argc, argv, run); }
