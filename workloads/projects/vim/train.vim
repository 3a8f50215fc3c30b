" The training input: edits, searches, indents and highlights C, and counts its words in Vim script.
syntax on
read src/eval.c
%s/\<\(\h\w*\)->\(\w\+\)/(*\1).\2/g
global/^\s*\/\//delete
1,700normal! ==
set filetype=c
let groups = {}
for line in range(1, 1200)
  let group = synIDattr(synID(line, indent(line) / 8 + 2, 1), 'name')
  let groups['g' . group] = get(groups, 'g' . group, 0) + 1
endfor
let counts = {}
for text in getline(1, '$')
  for word in split(text, '\W\+')
    let counts[word] = get(counts, word, 0) + 1
  endfor
endfor
sort u
call append('$', sort(map(items(counts) + items(groups), 'v:val[0] . " " . v:val[1]')))
%print
quitall!
