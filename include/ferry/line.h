/* The description of a struct as a plain value. Part of <ferry/deep.h>, whose macros fill it in.
 * Code that knows a struct in another way, such as a C++ template, can fill it in too. */
#ifndef FERRY_LINE_H
#define FERRY_LINE_H

#include "host.h"

#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ferry_lines ferry_lines;
typedef struct ferry_site ferry_site;
typedef struct ferry_target ferry_target;

/* A described struct, such as the `name` of a FERRY_STRUCT: a function that sets the names and the
 * element of `lines`, and then adds each line. Ferry may call it several times. */
typedef void ferry_struct(ferry_lines *lines);

/* It is called from several threads at once, and again by every refresh and download. */
typedef ferry_target ferry_chooser(const ferry_site *site);

#ifdef __cplusplus
}
#endif

/* Those before FERRY_LINE_CASE say what a member is, and a member has one of them at most. */
typedef enum ferry_line_role {
    FERRY_LINE_DATA, /* FERRY_VALUES, FERRY_STRUCTS and their short forms */
    FERRY_LINE_INTERIOR,
    FERRY_LINE_HOST_ONLY,
    FERRY_LINE_AS_IS,
    FERRY_LINE_CHOSEN,
    FERRY_LINE_CASE,
    FERRY_LINE_CONSTANT,
    FERRY_LINE_OPTIONAL,
    FERRY_LINE_ROOM, /* its `data` has the axes of the member's own line, with other rules */
    /* These two are parts of a container, and follow its FERRY_LINE_DATA. */
    FERRY_LINE_CAPACITY, /* the end of its allocation; on the device, the end of its row */
    FERRY_LINE_BUFFER    /* holds the row if that is short, and else the host's own bytes */
} ferry_line_role;

/* What kernels may do to a member when the graph relinks. */
typedef enum ferry_ownership {
    FERRY_OWNS_NOTHING, /* a raw pointer, which may be set to any uploaded row */
    FERRY_OWNS_ROW,     /* it frees its row, so it may only change places with others of its kind */
    FERRY_OWNS_TEXT     /* it frees its row and may point into itself, so it must stay as it is */
} ferry_ownership;

typedef struct ferry_line {
    ferry_line_role role;
    const char *member; /* its name, which must outlive every copy */
    size_t offset_bytes, bytes;

    /* DATA: what the member leads to, described as an array is, with no root. Axis 0 is the struct
     * itself, and each `*` or `[]` of the member adds an axis. On every axis, a length rule's
     * "entry" is the struct. Entries are adjacent, and none is skipped.
     *
     * Where an axis has a `follow` function, the pointer-sized bytes at its `offset_bytes` may be
     * any handle on the host. On the device they hold an ordinary pointer to the row.
     *
     * A field rule may read another struct. Its `data` is then the ferry_struct of that one, or
     * with a `depth` of 1, of the struct that has a pointer to it at the offset `count`. */
    ferry_host data;
    ferry_struct *type; /* DATA: describes the elements; NULL if they are plain values */

    ferry_chooser *chooser; /* CHOSEN */
    ferry_type tag_type;    /* CASE */
    int64_t tag_value;
    uint64_t tag_mask;                  /* the bits of the tag that count; 0 for all */
    ferry_ownership owns;               /* DATA */
    const unsigned char *pointer_marks; /* DATA: those of a plain element, as in ferry_lines */
    uint64_t reserved[1];
} ferry_line;

struct ferry_lines {
    const char *type_name, *struct_name; /* "node_type" and "struct node", for messages */
    ferry_element element;
    /* Where it is written; `file` may be NULL. Each file that includes a description has its own
     * function for it, and these tell that they are one. */
    const char *file;
    int file_line;
    int needs_no_lines; /* Ferry's: the function may return once it has set the fields above */
    /* May be NULL. Fills `element.size` bytes: zero where the struct has padding, and only there.
     */
    void (*find_padding)(unsigned char *bytes);

    /* May be NULL. A byte for each of the struct's, which is 1 where a raw pointer starts. */
    const unsigned char *pointer_marks;
    int is_complete;     /* no member without a line can hold an address */
    const char *problem; /* set to refuse the struct, in words that follow its name */

    /* Ferry's memory. If `count` ends up above `room`, Ferry calls again with more. */
    ferry_line *items;
    int count, room;
    uint64_t reserved[1];
};

static inline ferry_line *ferry_last_line(const ferry_lines *lines) {
    return &lines->items[(lines->count < lines->room ? lines->count : lines->room) - 1];
}

/* Adds a line whose `data` has just axis 0. The result is valid until the next line is added. */
static inline ferry_line *ferry_add_line(ferry_lines *lines, ferry_line_role role,
                                         const char *member, size_t offset_bytes, size_t bytes) {
    lines->count++;
    ferry_line *line = ferry_last_line(lines);
    memset(line, 0, sizeof *line);
    line->role = role;
    line->member = member;
    line->offset_bytes = offset_bytes;
    line->bytes = bytes;
    line->data.rank = 1;
    line->data.axes[0].length.count = 1;
    line->data.axes[0].step_bytes = (int64_t)lines->element.size;
    line->data.axes[0].offset_bytes = offset_bytes;
    return line;
}

#endif
