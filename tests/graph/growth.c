/* Shared data: ten times the input must take about ten times the work and the memory. Work is
 * counted, not timed: the pointers that are read, the entries that are searched for sentinels, the
 * steps to an ancestor, and the bytes that are copied. */
#include "fixtures.h"

#include "graph/copy.h"

static _Atomic int64_t work;

/* The linker puts this in the place of the library's own. */
int64_t __real_length_find_sentinel(const ferry_length_rule *, const char *, int64_t, int64_t);
int64_t __wrap_length_find_sentinel(const ferry_length_rule *, const char *, int64_t, int64_t);
int64_t __wrap_length_find_sentinel(const ferry_length_rule *rule, const char *first,
                                    int64_t step_bytes, int64_t most) {
    const int64_t found = __real_length_find_sentinel(rule, first, step_bytes, most);
    work += found / 64;
    return found;
}

static const void *read_pointer(const void *entry, void *user) {
    (void)user;
    work++;
    return *(const void *const *)entry;
}

/* The way to the first aligned block or checkpoint costs extra, so both sizes start at one. */
static void *make_aligned(int64_t bytes, int64_t alignment) {
    return (void *)round_up((intptr_t)make((size_t)(bytes + alignment)), alignment);
}

/* ---- Views of one matrix ---- */

enum { WIDEST = 8 };

struct view {
    int n, width, *lengths;
    int **rows;
};

static int64_t width_of(int axis, const int64_t *index, const void *entry, void *user) {
    (void)axis, (void)index, (void)user;
    return ((const struct view *)entry)->width;
}

#define COUNTED_ROWS(rule)                                                                         \
    FERRY_VALUES(rows, FERRY_COUNT(n), rule)->data.axes[1].follow = read_pointer

FERRY_STRUCT(fixed_type, struct view) {
    FERRY_HOST_ONLY(lengths);
    COUNTED_ROWS(ferry_fixed(WIDEST));
}

FERRY_STRUCT(width_type, struct view) {
    FERRY_HOST_ONLY(lengths);
    COUNTED_ROWS(FERRY_COUNT(width));
}

FERRY_STRUCT(jagged_type, struct view) {
    FERRY_VALUES(lengths, FERRY_COUNT(n));
    COUNTED_ROWS(FERRY_LENGTHS(lengths));
}

/* Each holder must be asked about each row, so here only the memory can be linear. */
FERRY_STRUCT(callback_type, struct view) {
    FERRY_HOST_ONLY(lengths);
    FERRY_VALUES(rows, FERRY_COUNT(n), ferry_length_callback(width_of, NULL));
}

/* The rows lie far apart, so an element that a view needs is there only if it was asked for. Only
 * the middle view has the full width. */
static ferry_graph make_views(int n, ferry_struct *type, bool are_suffixes) {
    int **rows = make_aligned(n * (int64_t)sizeof *rows, CLAIMED_BLOCK_ELEMENTS * sizeof *rows);
    int *lengths = MAKE(int, n), *pool = MAKE(int, 64 * n);
    struct view *views = MAKE(struct view, n);
    for (int i = 0; i < n; i++) {
        const int skipped = are_suffixes ? i : 0;
        rows[i] = pool + (size_t)64 * i;
        lengths[i] = WIDEST;
        for (int j = 0; j < WIDEST; j++) rows[i][j] = i + j;
        views[i] = (struct view){n - skipped, i == n / 2 ? WIDEST : 1 + i % 2, lengths + skipped,
                                 rows + skipped};
    }
    return (ferry_graph){.root = views, .count = n, .type = type};
}

static void check_views(const ferry_graph *graph, const mirror *all, void *root) {
    const struct view *own = (const struct view *)graph->root + graph->count / 2;
    const struct view *twin = SEEN(all, (struct view *)root + graph->count / 2);
    for (int i = 0; i < own->n; i++)
        CHECK(!memcmp(mirrored(all, *SEEN(all, twin->rows + i), WIDEST * sizeof(int)), own->rows[i],
                      WIDEST * sizeof(int)));
}

/* ---- Views of one array of structs, and pointers into one string ---- */

struct word {
    char *text;
};

struct sentence {
    int64_t n;
    struct word *words;
};

FERRY_STRUCT(word_type, struct word) {
    FERRY_STRING(text)->data.axes[0].follow = read_pointer;
}

FERRY_STRUCT(sentence_type, struct sentence) {
    FERRY_STRUCTS(words, word_type, FERRY_COUNT(n));
}

/* Each sentence is a suffix of the words, whose texts are one string or its suffixes. */
static ferry_graph make_words(int n, ferry_struct *type, bool are_suffixes) {
    const int length = 100 * n;
    char *text = memset(make_aligned(length + 1, SENTINEL_SEARCH_BYTES), 'a', (size_t)length);
    struct word *words = MAKE(struct word, n);
    struct sentence *sentences = MAKE(struct sentence, n);
    for (int i = 0; i < n; i++) {
        words[i].text = are_suffixes ? text + length - (size_t)100 * (i + 1) : text;
        sentences[i] = (struct sentence){n - i, words + i};
    }
    return (ferry_graph){.root = sentences, .count = n, .type = type};
}

static void check_words(const ferry_graph *graph, const mirror *all, void *root) {
    const struct sentence *own = graph->root, *twin = SEEN(all, (struct sentence *)root);
    const char *longest = own->words[own->n - 1].text,
               *copied = SEEN(all, twin->words + own->n - 1)->text;
    CHECK(!strcmp(mirrored(all, copied, strlen(longest) + 1), longest));
    for (int64_t i = 0; i < own->n; i++)
        CHECK(SEEN(all, twin->words + i)->text - copied == own->words[i].text - longest);
}

/* ---- An ancestor at the far end of a list of two types ---- */

struct head {
    struct odd *first;
};
struct odd {
    struct even *next;
};
struct even {
    const struct odd *previous;
    void *next;
};

FERRY_DECLARE_STRUCT(head_type, struct head);
FERRY_DECLARE_STRUCT(odd_type, struct odd);
FERRY_DECLARE_STRUCT(even_type, struct even);

static ferry_target choose_next(const ferry_site *site) {
    const struct even *own = site->object, *earlier = ferry_ancestor(site, even_type);
    CHECK(ferry_ancestor(site, head_type) == site->user &&
          ferry_ancestor(site, odd_type) == own->previous);
    CHECK(earlier ? earlier->next == own->previous
                  : ((struct head *)site->user)->first == own->previous);
    for (const path_step *step = site->path; step; step = step->other_types) work++;
    return ferry_target_structs(odd_type, own->next != NULL);
}

FERRY_STRUCT(head_type, struct head) {
    FERRY_LINK(first, odd_type);
}
FERRY_STRUCT(odd_type, struct odd) {
    FERRY_LINK(next, even_type);
}
FERRY_STRUCT(even_type, struct even) {
    FERRY_INTERIOR(previous);
    FERRY_CHOSEN(next, choose_next);
}

static ferry_graph make_list(int n, ferry_struct *type, bool unused) {
    (void)unused;
    struct head *head = MAKE(struct head, 1);
    for (int i = 0; i < n; i++) {
        struct odd *added = MAKE(struct odd, 1);
        *(added->next = MAKE(struct even, 1)) = (struct even){added, head->first};
        head->first = added;
    }
    return (ferry_graph){.root = head, .count = 1, .type = type, .user = head};
}

static void check_list(const ferry_graph *graph, const mirror *all, void *root) {
    struct odd *twin = SEEN(all, (struct head *)root)->first;
    for (const struct odd *own = ((const struct head *)graph->root)->first; own;
         own = own->next->next) {
        const struct even *next = SEEN(all, SEEN(all, twin)->next);
        CHECK(next->previous == twin);
        twin = next->next;
    }
    CHECK(!twin);
}

/* ---- The comparison ---- */

typedef struct family {
    ferry_graph (*make)(int n, ferry_struct *type, bool are_suffixes);
    void (*check)(const ferry_graph *graph, const mirror *all, void *root);
    ferry_struct *type;
    bool are_suffixes;
    int n;
} family;

enum { UPLOAD_WORK, REFRESH_WORK, DOWNLOAD_WORK, PEAK_BYTES, COPIED_BYTES, COSTS };

static void measure(int64_t *costs, const family *each, int n, const ferry_options *options) {
    const ferry_graph graph = each->make(n, each->type, each->are_suffixes);
    ferry_deep *copy;
    work = 0;
    CHECK_OK(ferry_deep_upload(&copy, &graph, options));
    costs[UPLOAD_WORK] = atomic_exchange(&work, 0);
    CHECK_OK(ferry_deep_refresh(copy, &graph, options));
    costs[REFRESH_WORK] = atomic_exchange(&work, 0);
    CHECK_OK(ferry_deep_download(&graph, copy, options));
    costs[DOWNLOAD_WORK] = work;
    costs[PEAK_BYTES] = (int64_t)ferry_deep_info_of(copy).peak_host_bytes;
    costs[COPIED_BYTES] = 0;
    for (int64_t i = 0; i < copy->map.records.count; i++) {
        const record item = copy->map.records.items[i];
        costs[COPIED_BYTES] += record_bytes(item, record_type(item, &copy->types));
    }
    const mirror all = mirror_of(copy);
    each->check(&graph, &all, ferry_deep_find(copy, graph.root));
    ferry_deep_free(copy);
    free_made();
}

int main(int argc, char **argv) {
    static const family families[] = {{make_views, check_views, fixed_type, false, 1024},
                                      {make_views, check_views, fixed_type, true, 1024},
                                      {make_views, check_views, width_type, false, 1024},
                                      {make_views, check_views, width_type, true, 1024},
                                      {make_views, check_views, jagged_type, false, 1024},
                                      {make_views, check_views, jagged_type, true, 1024},
                                      {make_views, check_views, callback_type, false, 100},
                                      {make_words, check_words, sentence_type, false, 2000},
                                      {make_words, check_words, sentence_type, true, 2000},
                                      {make_list, check_list, head_type, false, 1000}};
    test_start(argc, argv);
    const ferry_options options = {.context = test_context(&(ferry_context_options){.threads = 3})};
    for (const family *each = families; each < families + sizeof families / sizeof *families;
         each++) {
        int64_t small[COSTS], large[COSTS];
        measure(small, each, each->n, &options);
        measure(large, each, 10 * each->n, &options);
        /* Tables grow in steps, so a cost may be somewhat over ten times; a quadratic one is 100.
         */
        for (int cost = 0; cost < COSTS; cost++)
            if (large[cost] > 20 * small[cost])
                test_fail(__FILE__, __LINE__, "cost %d of family %d grew from %ld to %ld", cost,
                          (int)(each - families), (long)small[cost], (long)large[cost]);
    }
    ferry_context_destroy(options.context);
    return test_finish();
}
