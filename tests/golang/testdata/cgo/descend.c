#include <pthread.h>

#include "_cgo_export.h"

long descendInC(long depth) { return descendInGo(depth) + 1; }

static void *start(void *depth) { return (void *)descendInC((long)depth); }

long onOwnThread(long depth) {
	pthread_t thread;
	void *result;
	pthread_create(&thread, 0, start, (void *)depth);
	pthread_join(thread, &result);
	return (long)result;
}
