return { quote = require("preinline.base.text").shell_quote }
