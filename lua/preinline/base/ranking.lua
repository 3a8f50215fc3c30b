return require("preinline.base.tables")
