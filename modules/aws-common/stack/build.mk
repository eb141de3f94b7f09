libaws_la_SOURCES += \
	modules/aws-common/stack/stack.h \
	modules/aws-common/stack/template.h
