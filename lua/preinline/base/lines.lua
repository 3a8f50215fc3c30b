return { read = require("preinline.base.files").read_list }
