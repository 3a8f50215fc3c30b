return require("preinline.base.tables").memoize
