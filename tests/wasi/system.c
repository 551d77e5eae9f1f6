// Uses WASI through the C library. The folder /box is granted, and has two links to ../outside.txt, which is not.

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <wasi/api.h>

static void process(int argc, char **argv) {
    assert(argc == 3 && !strcmp(argv[1], "two words") && !strcmp(argv[2], ""));
    assert(!strcmp(getenv("GIVEN"), "a=b") && !strcmp(getenv("PASSED"), "on") && !getenv("HIDDEN"));

    struct timespec before, after, pause = {0, 20000000};
    assert(!clock_gettime(CLOCK_MONOTONIC, &before) && !nanosleep(&pause, NULL));
    assert(!clock_gettime(CLOCK_MONOTONIC, &after));
    assert((after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec >= pause.tv_nsec);
    assert(time(NULL) > 1600000000);

    char one[32], other[32];
    assert(!getentropy(one, 32) && !getentropy(other, 32) && memcmp(one, other, 32));
    assert(__wasi_random_get((uint8_t *)0xfffffff0, 32) == __WASI_ERRNO_FAULT);
    struct pollfd output = {1, POLLOUT, 0};
    assert(poll(&output, 1, 1000) == 1 && output.revents & POLLOUT);
}

static void files(void) {
    char text[32] = "";
    struct stat status;
    int fd = open("/box/new.txt", O_RDWR | O_CREAT | O_EXCL);
    assert(fd >= 0 && write(fd, "hello, world", 12) == 12 && pwrite(fd, "H", 1, 0) == 1);
    assert(lseek(fd, -5, SEEK_END) == 7 && read(fd, text, 32) == 5 && !strcmp(text, "world"));
    assert(pread(fd, text, 5, 0) == 5 && !strcmp(text, "Hello"));
    assert(!ftruncate(fd, 7) && !fsync(fd) && !fstat(fd, &status) && status.st_size == 7 && S_ISREG(status.st_mode));
    assert(!close(fd) && close(fd) && errno == EBADF);
    assert(open("/box/new.txt", O_RDWR | O_CREAT | O_EXCL) < 0 && errno == EEXIST);
    assert(open("/box/missing", O_RDONLY) < 0 && errno == ENOENT);
    assert((fd = open("/box/lock", O_RDONLY | O_CREAT)) >= 0 && read(fd, text, 1) == 0);
    assert(write(fd, "x", 1) < 0 && errno == EBADF && ftruncate(fd, 1) && !close(fd));
    assert((fd = open("/box/lock", O_WRONLY | O_TRUNC | O_APPEND)) >= 0 && fcntl(fd, F_GETFL) & O_APPEND);
    assert(write(fd, "a", 1) == 1 && !lseek(fd, 0, SEEK_SET) && write(fd, "b", 1) == 1 && lseek(fd, 0, SEEK_CUR) == 2);
    assert(read(fd, text, 1) < 0 && errno == EBADF && !close(fd));

    FILE *stream = fopen("/box/new.txt", "a");
    assert(stream && !fseek(stream, 0, SEEK_SET) && fputs("file", stream) >= 0 && !fclose(stream));
    assert(!rename("/box/new.txt", "/box/kept.txt") && (stream = fopen("/box/kept.txt", "r")));
    assert(fread(text, 1, 32, stream) == 11 && write(fileno(stream), "x", 1) < 0 && !fclose(stream));

    struct timespec times[2] = {{1000, 0}, {2000, 5}};
    assert(!utimensat(AT_FDCWD, "/box/kept.txt", times, 0) && !stat("/box/kept.txt", &status));
    assert(status.st_mtim.tv_sec == 2000 && status.st_atim.tv_sec == 1000);
    assert(!symlink("kept.txt", "/box/soft") && readlink("/box/soft", text, 32) == 8);
    assert(!lstat("/box/soft", &status) && S_ISLNK(status.st_mode));
    assert(!link("/box/kept.txt", "/box/hard") && !stat("/box/soft", &status) && status.st_nlink == 2);
}

// There are more entries than one call can give.
static void folders(void) {
    enum { FILES = 300 };
    char name[64];
    assert(!mkdir("/box/inner", 0777));
    for (int i = 0; i < FILES; i++) {
        snprintf(name, sizeof name, "/box/inner/a-name-of-some-length-%d", i);
        assert(!close(open(name, O_WRONLY | O_CREAT)));
    }
    assert(rmdir("/box/inner") && errno == ENOTEMPTY);
    DIR *folder = opendir("/box/inner");
    int removed = 0;
    for (struct dirent *entry; (entry = readdir(folder));)
        removed += entry->d_type == DT_REG && !unlinkat(dirfd(folder), entry->d_name, 0);
    assert(removed == FILES && !closedir(folder) && !rmdir("/box/inner"));
}

static void ways_out(void) {
    struct stat status;
    assert(!symlink("..", "/box/up"));
    const char *paths[] = {"/box/../outside.txt", "/box/relative-link", "/box/absolute-link", "/box/up/outside.txt"};
    for (int i = 0; i < 4; i++) {
        assert(open(paths[i], O_RDONLY) < 0 && errno == ENOTCAPABLE);
        assert(open(paths[i], O_WRONLY | O_CREAT | O_TRUNC) < 0 && stat(paths[i], &status));
    }
    assert(mkdir("/box/up/new", 0777) && unlink("/box/up/outside.txt") && !opendir("/box/.."));
    assert(rename("/box/hard", "/box/../moved") && link("/box/../outside.txt", "/box/taken"));
    __wasi_fd_t opened;
    assert(__wasi_path_open(3, 0, "/", 0, __WASI_RIGHTS_FD_READ, 0, 0, &opened) == __WASI_ERRNO_NOTCAPABLE);
    assert(lseek(1, 0, SEEK_SET) < 0 && ftruncate(1, 0));
}

int main(int argc, char **argv) {
    process(argc, argv);
    files();
    folders();
    ways_out();
    puts("done");
    fputs("aside\n", stderr);
    return 7;
}
