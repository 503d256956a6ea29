/* Structs that end where memory does, so that touching a byte past one is a crash. */
#ifndef TENON_TESTS_FENCE_H_
#define TENON_TESTS_FENCE_H_

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The size that `Type` would have if `member` were its last. */
#define SIZE_UP_TO(Type, member) (offsetof(Type, member) + sizeof(((Type*)0)->member))

/* What a later version might add to a struct. */
#define LATER_MEMBERS 64

/* A copy of the struct at `original`, whose own size is `known`, with `size` as its struct_size.
 * Any bytes after the known ones are not zero. It is never freed. */
static void* fenced(const void* original, size_t known, size_t size) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  char* pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED || mprotect(pages + page, page, PROT_NONE) != 0) abort();
  char* copy = pages + (page - size) / sizeof(size_t) * sizeof(size_t);
  memset(pages, 0x5a, page);
  memcpy(copy, original, size < known ? size : known);
  memcpy(copy, &size, sizeof size);
  return copy;
}

#endif
