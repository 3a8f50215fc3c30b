-- A small profile whose decisions are easy to work out. With no binary, a size is a number of lines.
return [[
[main]:1302:1
 1: 1000 hot:1000
 2: 200 warm:200
 3: 100 rare:100
 4: 2
[main:1 @ hot]:1900:1000
 1: 1000
 2: 900 leaf:900
[main:1 @ hot:2 @ leaf]:900:900
 1: 900
[main:2 @ warm]:350:200
 1: 200
 2: 150 leaf:150
[main:2 @ warm:2 @ leaf]:150:150
 1: 150
[main:3 @ rare]:100:100
 1: 100
]]
