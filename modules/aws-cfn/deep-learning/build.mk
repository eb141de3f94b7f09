aws_cfn_la_SOURCES += \
	modules/aws-cfn/deep-learning/deep-learning.h \
	modules/aws-cfn/deep-learning/file.c \
	modules/aws-cfn/deep-learning/kind.c \
	modules/aws-cfn/deep-learning/members.c \
	modules/aws-cfn/deep-learning/network.c \
	modules/aws-cfn/deep-learning/render.c \
	modules/aws-cfn/deep-learning/resolve.c \
	modules/aws-cfn/deep-learning/user-data.c

BUILT_SOURCES += modules/aws-cfn/deep-learning/discover.py.inc
EXTRA_DIST += modules/aws-cfn/deep-learning/discover.py
modules/aws-cfn/deep-learning/discover.py.inc: modules/aws-cfn/deep-learning/discover.py
	$(EMBED_PACKED) $(srcdir)/modules/aws-cfn/deep-learning/discover.py $@

BUILT_SOURCES += modules/aws-cfn/deep-learning/discover.sh.inc
EXTRA_DIST += modules/aws-cfn/deep-learning/discover.sh
modules/aws-cfn/deep-learning/discover.sh.inc: modules/aws-cfn/deep-learning/discover.sh
	$(EMBED) --terse $(srcdir)/modules/aws-cfn/deep-learning/discover.sh $@

BUILT_SOURCES += modules/aws-cfn/deep-learning/efs.sh.inc
EXTRA_DIST += modules/aws-cfn/deep-learning/efs.sh
modules/aws-cfn/deep-learning/efs.sh.inc: modules/aws-cfn/deep-learning/efs.sh
	$(EMBED) --terse $(srcdir)/modules/aws-cfn/deep-learning/efs.sh $@

BUILT_SOURCES += modules/aws-cfn/deep-learning/firewall.template.json.inc
EXTRA_DIST += modules/aws-cfn/deep-learning/firewall.template.json
modules/aws-cfn/deep-learning/firewall.template.json.inc: modules/aws-cfn/deep-learning/firewall.template.json
	$(EMBED) $(srcdir)/modules/aws-cfn/deep-learning/firewall.template.json $@

BUILT_SOURCES += modules/aws-cfn/deep-learning/network.template.json.inc
EXTRA_DIST += modules/aws-cfn/deep-learning/network.template.json
modules/aws-cfn/deep-learning/network.template.json.inc: modules/aws-cfn/deep-learning/network.template.json
	$(EMBED) $(srcdir)/modules/aws-cfn/deep-learning/network.template.json $@

BUILT_SOURCES += modules/aws-cfn/deep-learning/nodes.template.json.inc
EXTRA_DIST += modules/aws-cfn/deep-learning/nodes.template.json
modules/aws-cfn/deep-learning/nodes.template.json.inc: modules/aws-cfn/deep-learning/nodes.template.json
	$(EMBED) $(srcdir)/modules/aws-cfn/deep-learning/nodes.template.json $@

BUILT_SOURCES += modules/aws-cfn/deep-learning/role.template.json.inc
EXTRA_DIST += modules/aws-cfn/deep-learning/role.template.json
modules/aws-cfn/deep-learning/role.template.json.inc: modules/aws-cfn/deep-learning/role.template.json
	$(EMBED) $(srcdir)/modules/aws-cfn/deep-learning/role.template.json $@

BUILT_SOURCES += modules/aws-cfn/deep-learning/storage.template.json.inc
EXTRA_DIST += modules/aws-cfn/deep-learning/storage.template.json
modules/aws-cfn/deep-learning/storage.template.json.inc: modules/aws-cfn/deep-learning/storage.template.json
	$(EMBED) $(srcdir)/modules/aws-cfn/deep-learning/storage.template.json $@
