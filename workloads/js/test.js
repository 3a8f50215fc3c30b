// A web shop's day: it reads a log, prices orders by formulas, keeps a cache, and renders pages.
// Accessors, thrown errors, dates, URIs, splicing and number formats are all absent from the training script.
var state = 1, goods = ['tea', 'caf\u00e9 au lait', 'lamp & shade', 'map', 'oak <table>', 'rope', 'kettle'];
function random(n) { return (state = state * 48271 % 2147483647) % n; }

function logLine(i) {
  var when = new Date(1.7e12 + i * 977e3 + random(1e6)).toISOString();
  return when + ' ' + ['GET', 'GET', 'POST'][random(3)] + ' /shop/' + random(40) + '?item=' +
    encodeURIComponent(goods[random(7)]) + '&n=' + (random(9) ? 1 + random(5) : 'many');
}

function Order(line) {
  var m = /^(\S+) (GET|POST) \/shop\/(\d+)\?(.*)$/.exec(line), query = {};
  m[4].split('&').forEach(function (pair) {
    var at = pair.indexOf('=');
    query[pair.slice(0, at)] = decodeURIComponent(pair.substring(at + 1));
  });
  if (isNaN(this.n = parseInt(query.n, 10))) throw new RangeError('bad amount: ' + query.n);
  this.hour = new Date(m[1]).getUTCHours();
  this.shop = +m[3];
  this.item = query.item;
}
Object.defineProperty(Order.prototype, 'price', { get: function () { return this.item.length * 1.25; } });

function formula(text) {
  var tokens = text.match(/[a-z]+|[\d.]+|\S/g);
  function atom() {
    var t = tokens.shift(), inner;
    if (t === '(') return inner = chain(0), tokens.shift(), inner;
    return t < 'a' ? function () { return parseFloat(t); } : function (order) { return order[t]; };
  }
  function join(op, a, b) {
    return function (order) {
      switch (op) {
        case '+': return a(order) + b(order);
        case '-': return a(order) - b(order);
        case '*': return a(order) * b(order);
        default: return a(order) / b(order);
      }
    };
  }
  function chain(level) {
    var operand = level ? atom : chain.bind(null, 1), left = operand();
    while (['+-', '*/'][level].indexOf(tokens[0]) >= 0) left = join(tokens.shift(), left, operand());
    return left;
  }
  return chain(0);
}

function render(row) {
  return '<li>{item}: {total} from {shops} shops</li>'.replace(/\{(\w+)\}/g, function (all, key) {
    var value = row[key];
    return typeof value === 'number' ? value.toFixed(2) : value.replace(/[<>&]/g, escape).toLowerCase();
  });
}

function round(seed) {
  var cost = formula('price * n * (1 - n / 50) + (hour + ' + seed + ') / 10');
  var recent = [], byItem = {}, rows = [], sum = 0;
  for (var i = 0; i < 90; i++) {
    try {
      var order = new Order(logLine(i)), at = recent.indexOf(order.shop);
      if (at >= 0) recent.splice(at, 1);
      if (recent.unshift(order.shop) > 12) recent.pop();
      (byItem[order.item] || (byItem[order.item] = [])).push(order);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      sum += error.message.length;
    }
  }
  for (var item in byItem) {
    var total = byItem[item].map(cost).reduce(function (a, b) { return a + b; }, 0);
    rows.push({ item: item, total: total, shops: byItem[item].length });
  }
  rows.sort(function (a, b) { return b.total - a.total || a.item.localeCompare(b.item); });
  var page = rows.map(render).join('\n') + JSON.stringify(JSON.parse(JSON.stringify(byItem)), ['tea', 'map', 'n', 'hour'], 2);
  for (i = 0; i < page.length; i += 3) sum = (sum * 31 + page.charCodeAt(i)) & 0xffffff;
  return sum + recent[0];
}
