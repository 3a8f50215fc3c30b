"""The test input: other parsers, a pretty-printer, decimal arithmetic and the eight queens."""
import _pydecimal as decimal
import html.parser
import itertools
import pprint
import tomllib

page = "".join('<div class="a%d"><a href="/x?%d&amp;y">t %d</a><br/></div>\n' % (i, i, i) for i in range(2500))
html.parser.HTMLParser().feed(page)

tables = tomllib.loads("".join('[t%d]\nname = "x%d"\nv = [1, 2.5, %d]\nok = true\n' % (i, i, i) for i in range(1500)))
print(len(pprint.pformat(tables, width=40)))

decimal.getcontext().prec = 40
print(sum((decimal.Decimal(i).sqrt() / 7 for i in range(1, 1500)), decimal.Decimal(0)))

rows = range(8)
boards = itertools.permutations(rows)
print(sum(8 == len({board[i] + i for i in rows}) == len({board[i] - i for i in rows}) for board in boards))
