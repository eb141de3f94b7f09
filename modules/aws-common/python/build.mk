libaws_la_SOURCES += modules/aws-common/python/boto3.c modules/aws-common/python/boto3.h

BUILT_SOURCES += modules/aws-common/python/boto3.pins.inc modules/aws-common/python/boto3.sh.inc \
	modules/aws-common/python/install_boto3.py.inc
EXTRA_DIST += modules/aws-common/python/boto3.pins modules/aws-common/python/boto3.sh \
	modules/aws-common/python/install_boto3.py
modules/aws-common/python/boto3.pins.inc: modules/aws-common/python/boto3.pins
	$(EMBED) $(srcdir)/modules/aws-common/python/boto3.pins $@
modules/aws-common/python/boto3.sh.inc: modules/aws-common/python/boto3.sh
	$(EMBED) --terse $(srcdir)/modules/aws-common/python/boto3.sh $@
modules/aws-common/python/install_boto3.py.inc: modules/aws-common/python/install_boto3.py
	$(EMBED_PACKED) $(srcdir)/modules/aws-common/python/install_boto3.py $@
