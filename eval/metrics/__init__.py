"""`evaluate` modules, each beside its card. They import only each other, so they load without the rest of situ3d."""
