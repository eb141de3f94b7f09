libaws_la_SOURCES += \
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
	modules/aws-common/client/xml.c modules/aws-common/client/xml.h
