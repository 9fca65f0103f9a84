/* Preloaded into a process, it notes which inode each sync is for and stops every thread until the harness goes on. */

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;

int fsync(int descriptor) {
    struct stat status;
    if (fstat(descriptor, &status)) return -1;
    pthread_mutex_lock(&one_at_a_time);
    dprintf(atoi(getenv("SYNC_LOG")), "[\"sync\", %ju]\n", (uintmax_t)status.st_ino);
    raise(SIGSTOP);
    pthread_mutex_unlock(&one_at_a_time);
    return 0;
}

int fdatasync(int descriptor) { return fsync(descriptor); }
