# The example is installed as source, and built by its own Makefile.
moduleexampledir = $(docdir)/example
dist_moduleexample_DATA = modules/example/Makefile modules/example/example.c
