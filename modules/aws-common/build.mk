# What the AWS modules share. It is one shared library, so that they share its connections too.

AWS_CPPFLAGS = $(MODULE_CPPFLAGS) -I$(srcdir)/modules
AWS_LIBS = $(CURL_LIBS) $(CRYPTO_LIBS) $(EXPAT_LIBS) -lm

noinst_LTLIBRARIES += libaws.la
libaws_la_CPPFLAGS = $(AWS_CPPFLAGS) $(CURL_CFLAGS) $(CRYPTO_CFLAGS) $(EXPAT_CFLAGS)
libaws_la_LIBADD = $(AWS_LIBS)
libaws_la_SOURCES = \
	modules/aws-common/catalog/catalog.c modules/aws-common/catalog/catalog.h \
	modules/aws-common/catalog/csv.c \
	modules/aws-common/catalog/explain.c \
	modules/aws-common/catalog/family.c modules/aws-common/catalog/family.h \
	modules/aws-common/catalog/match.c \
	modules/aws-common/catalog/offer.c \
	modules/aws-common/catalog/places.c \
	modules/aws-common/catalog/search.h \
	modules/aws-common/catalog/select.c modules/aws-common/catalog/select.h \
	modules/aws-common/catalog/shipped.c \
	modules/aws-common/client/credentials-static.c \
	modules/aws-common/client/credentials.c modules/aws-common/client/credentials.h \
	modules/aws-common/client/encode.c modules/aws-common/client/encode.h \
	modules/aws-common/client/endpoint.c modules/aws-common/client/endpoint.h \
	modules/aws-common/client/errors.c modules/aws-common/client/errors.h \
	modules/aws-common/client/http.c modules/aws-common/client/http.h \
	modules/aws-common/client/ini.c modules/aws-common/client/ini.h \
	modules/aws-common/client/list.c \
	modules/aws-common/client/profile.c modules/aws-common/client/profile.h \
	modules/aws-common/client/protocol.c modules/aws-common/client/protocol.h \
	modules/aws-common/client/request.c modules/aws-common/client/request.h \
	modules/aws-common/client/sigv4.c modules/aws-common/client/sigv4.h \
	modules/aws-common/client/xml.c modules/aws-common/client/xml.h \
	modules/aws-common/launch/cluster.c modules/aws-common/launch/cluster.h \
	modules/aws-common/launch/group.c modules/aws-common/launch/group.h \
	modules/aws-common/launch/image.c modules/aws-common/launch/image.h \
	modules/aws-common/launch/kept.c modules/aws-common/launch/kept.h \
	modules/aws-common/launch/key-pair.c modules/aws-common/launch/key-pair.h \
	modules/aws-common/launch/network.c modules/aws-common/launch/network.h \
	modules/aws-common/launch/plan.c modules/aws-common/launch/plan.h \
	modules/aws-common/launch/ports.c modules/aws-common/launch/ports.h \
	modules/aws-common/launch/rules.c modules/aws-common/launch/rules.h \
	modules/aws-common/launch/settings.c modules/aws-common/launch/settings.h \
	modules/aws-common/launch/sources.c modules/aws-common/launch/sources.h \
	modules/aws-common/launch/specification.c \
	modules/aws-common/launch/tags.c modules/aws-common/launch/tags.h \
	modules/aws-common/launch/user-data.c modules/aws-common/launch/user-data.h \
	modules/aws-common/launch/wait.c modules/aws-common/launch/wait.h \
	modules/aws-common/memo.c modules/aws-common/memo.h

# It is private to the modules of one release, which its file name says.
lib_LTLIBRARIES += libsky-launch-aws.la
libsky_launch_aws_la_SOURCES =
libsky_launch_aws_la_LIBADD = libaws.la $(MODULE_LIBS)
libsky_launch_aws_la_LDFLAGS = $(SHARED_LDFLAGS) -release $(VERSION) -export-symbols-regex '^aws_'

aws_catalog = modules/aws-common/catalog
BUILT_SOURCES += modules/aws-common/catalog/catalog.txt.inc
EXTRA_DIST += $(aws_catalog)/catalog.txt $(aws_catalog)/generate.py $(aws_catalog)/list-prices.txt

modules/aws-common/catalog/catalog.txt.inc: modules/aws-common/catalog/catalog.txt
	$(EMBED) $(srcdir)/$(aws_catalog)/catalog.txt $@

# The result is committed, so that building needs no Python.
.PHONY: catalog
catalog:
	tools=$$($(srcdir)/tests/bed/tools) && cd $(srcdir)/$(aws_catalog) && \
		"$$tools/python3" -B generate.py list-prices.txt >catalog.txt.new && \
		mv catalog.txt.new catalog.txt
