# Builds the example module against an installed sky-launch. Copy this folder, and run make.

PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g -Wall -Wextra -Wno-missing-field-initializers
moduledir = $(shell $(PKG_CONFIG) --variable=moduledir sky-launch)

example.so: example.c
	$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -shared -fPIC -Wl,-z,defs -o $@ example.c \
		$(shell $(PKG_CONFIG) --cflags --libs sky-launch)
	chmod go-w $@

check: example.so
	sky-launch modules test -y --num-nodes 2 ./example.so

install: example.so
	install -D -m 644 example.so '$(DESTDIR)$(moduledir)/example.so'

clean:
	rm -f example.so

.PHONY: check install clean
