libaws_la_SOURCES += \
	modules/aws-common/s3/bucket.c modules/aws-common/s3/bucket.h \
	modules/aws-common/s3/changed.c \
	modules/aws-common/s3/digest.c modules/aws-common/s3/digest.h \
	modules/aws-common/s3/download.c \
	modules/aws-common/s3/multipart.c modules/aws-common/s3/multipart.h \
	modules/aws-common/s3/object.c modules/aws-common/s3/object.h \
	modules/aws-common/s3/pages.c modules/aws-common/s3/pages.h \
	modules/aws-common/s3/progress.c modules/aws-common/s3/progress.h \
	modules/aws-common/s3/purge.c \
	modules/aws-common/s3/transfer.h \
	modules/aws-common/s3/upload.c
