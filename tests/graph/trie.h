/* A trie of the words of a dictionary, with their pronunciations. */
#ifndef TESTS_DEEP_TRIE_H
#define TESTS_DEEP_TRIE_H

#include "fixtures.h"

#include <stdio.h>

/* The root has a child for every byte. Below it a node lists just the children that it has. */
struct letter {
    unsigned char byte;
    short n_children;
    int visits;
    struct letter **children, *parent;
    char *sounds;
};

struct trie {
    struct letter *first[256];
    int n_words;
    char **words;
};

FERRY_STRUCT(letter_type, struct letter) {
    FERRY_STRUCTS(children, letter_type, FERRY_COUNT(n_children), ferry_fixed(1));
    FERRY_LINK(parent, letter_type);
    FERRY_STRING(sounds);
}

FERRY_STRUCT(trie_type, struct trie) {
    FERRY_LINKS(first, letter_type);
    FERRY_VALUES(words, FERRY_COUNT(n_words), ferry_until(char, 0));
}

FERRY_INLINE struct letter *child_of(const struct letter *node, char byte) {
    for (int i = 0; i < node->n_children; i++)
        if (node->children[i]->byte == (unsigned char)byte) return node->children[i];
    return NULL;
}

/* Goes down by the word's letters and back up by the parents. NULL if the two ways differ. */
FERRY_INLINE struct letter *find_word(const struct trie *trie, const char *word) {
    struct letter *node = trie->first[(unsigned char)*word];
    int length = 1;
    while (node && word[length]) node = child_of(node, word[length++]);
    for (const struct letter *up = node; up; up = up->parent)
        if (!length || up->byte != (unsigned char)word[--length]) return NULL;
    return length ? NULL : node;
}

/* Records the length of the word's pronunciation at its node. */
FERRY_INLINE void visit_word(const struct trie *trie, int number) {
    struct letter *node = find_word(trie, trie->words[number]);
    while (node && node->sounds[node->visits]) node->visits++;
}

static inline struct letter *add_letter(struct letter *parent, char byte) {
    struct letter *added = MAKE(struct letter, 1);
    added->byte = (unsigned char)byte;
    added->parent = parent;
    if (!parent) return added;
    struct letter **children = MAKE(struct letter *, parent->n_children + 1);
    for (int i = 0; i < parent->n_children; i++) children[i] = parent->children[i];
    children[parent->n_children++] = added;
    parent->children = children;
    return added;
}

static inline char *keep_text(const char *text) {
    return (char *)memcpy(make(strlen(text) + 1), text, strlen(text) + 1);
}

enum { DICTIONARY_WORDS = 135166 };

static inline struct trie *read_trie(void) {
    FILE *file = fopen(test_data_path("cmudict.dict"), "r");
    CHECK(file);
    struct trie *trie = MAKE(struct trie, 1);
    trie->words = MAKE(char *, DICTIONARY_WORDS);
    char word[256], sounds[256];
    while (fscanf(file, "%255s %255[^\n]", word, sounds) == 2) {
        CHECK(trie->n_words < DICTIONARY_WORDS);
        trie->words[trie->n_words++] = keep_text(word);
        struct letter **first = &trie->first[(unsigned char)*word];
        struct letter *node = *first ? *first : (*first = add_letter(NULL, *word));
        for (const char *rest = word + 1; *rest; rest++)
            node = child_of(node, *rest) ? child_of(node, *rest) : add_letter(node, *rest);
        node->sounds = keep_text(sounds);
    }
    fclose(file);
    CHECK_EQUAL(trie->n_words, DICTIONARY_WORDS);
    return trie;
}

static inline void check_visits(const struct trie *trie) {
    for (int i = 0; i < trie->n_words; i++) {
        const struct letter *node = find_word(trie, trie->words[i]);
        CHECK(node && node->visits > 0 && (size_t)node->visits == strlen(node->sounds));
    }
}

#endif
