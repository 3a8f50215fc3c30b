return function(call)
  return call.count >= 30, "30 calls or more"
end
