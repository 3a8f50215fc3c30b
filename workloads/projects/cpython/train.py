"""The training input: Python's own tools on two of its modules, serialisation, and a heap."""
import ast
import difflib
import heapq
import io
import json
import pickle
import random
import tokenize

random.seed(1)
with open("Lib/argparse.py") as one, open("Lib/optparse.py") as other:
    source, older = one.read(), other.read()
tree = ast.parse(source)
print(len(ast.unparse(tree)), sum(1 for _ in ast.walk(tree)))
print(len(list(tokenize.generate_tokens(io.StringIO(source).readline))))

rows = [{"id": i, "name": "n%d" % i, "v": [random.random() for _ in range(5)]} for i in range(4000)]
print(len(json.loads(json.dumps(rows))), len(json.dumps(rows[:1500], indent=1)))
print(len(pickle._loads(pickle._dumps(rows[:2000]))))

print(len(list(difflib.unified_diff(source.splitlines(), older.splitlines()))))
print(difflib.SequenceMatcher(None, source[:6000], older[:6000]).ratio())

heap = []
for i in range(30000):
    heapq.heappush(heap, (random.random(), i))
print(sum(heapq.heappop(heap)[1] for _ in range(20000)))
