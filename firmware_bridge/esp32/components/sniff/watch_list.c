#include "watch_list.h"

#include <stdlib.h>
#include <string.h>

enum { UNKNOWN, VERSION, ROTATING, EVERYONE, ENROL_S, IDENTITIES, KEY_COUNT };
static const char *const KEYS[KEY_COUNT] = {"", "v", "rotating", "everyone", "enrol_s", "identities"};

static int compare_digests(const void *left, const void *right) {
    const sniff_digest_t a = *(const sniff_digest_t *)left, b = *(const sniff_digest_t *)right;
    return (a > b) - (a < b);
}

bool sniff_watches(const sniff_watch_list_t *list, sniff_digest_t digest) {
    return bsearch(&digest, list->digests, list->count, sizeof digest, compare_digests) != NULL;
}

// A word is a string without its quotes, a number or a literal. `word_length` may run past the buffer.
static void add_to_word(sniff_watch_reader_t *reader, char character) {
    if (reader->word_length < sizeof reader->word) reader->word[reader->word_length] = character;
    reader->word_length++;
}

static bool word_is(const sniff_watch_reader_t *reader, const char *text) {
    return reader->word_length == strlen(text) && memcmp(reader->word, text, reader->word_length) == 0;
}

// 0 unless it is a whole number of up to nine digits.
static uint32_t word_as_number(const sniff_watch_reader_t *reader) {
    uint32_t number = 0;
    for (size_t i = 0; i < reader->word_length; i++) {
        if (i == 9 || reader->word[i] < '0' || reader->word[i] > '9') return 0;
        number = number * 10 + (uint32_t)(reader->word[i] - '0');
    }
    return number;
}

static void take_key(sniff_watch_reader_t *reader) {
    if (reader->depth != 1) return;
    reader->key = KEY_COUNT - 1;
    while (reader->key != UNKNOWN && !word_is(reader, KEYS[reader->key])) reader->key--;
}

static void take_value(sniff_watch_reader_t *reader) {
    sniff_watch_list_t *list = &reader->list;
    if (reader->word_length == 0 || reader->word_length > sizeof reader->word) return;
    switch (reader->key) {
        case VERSION: reader->version = word_as_number(reader); break;
        case ROTATING: list->rotating = word_is(reader, "true"); break;
        case EVERYONE: list->everyone = word_is(reader, "true"); break;
        case ENROL_S: list->enrol_s = word_as_number(reader); break;
        case IDENTITIES:
            if (list->count == SNIFF_WATCH_CAPACITY) {
                list->left_out++;
            } else {
                list->digests[list->count++] = sniff_digest_of_spelling(reader->word, reader->word_length);
            }
            break;
        default: break;
    }
}

static void take_in_string(sniff_watch_reader_t *reader, char character) {
    reader->in_string = reader->escaped || character != '"';
    reader->escaped = !reader->escaped && character == '\\';
    if (reader->in_string) add_to_word(reader, character);
}

static void take_outside_string(sniff_watch_reader_t *reader, char character) {
    if (character == ' ' || character == '\n' || character == '\r' || character == '\t') return;
    if (reader->closed || (reader->depth == 0 && character != '{')) {
        reader->broken = true;
        return;
    }
    switch (character) {
        case '"': reader->in_string = true; return;
        case '{':
        case '[': reader->depth++; break;
        case ':': take_key(reader); break;
        case ',': take_value(reader); break;
        case ']':
        case '}':
            take_value(reader);
            reader->closed = --reader->depth == 0;
            break;
        default: add_to_word(reader, character); return;
    }
    reader->word_length = 0;
}

const sniff_watch_list_t *sniff_watch_read(sniff_watch_reader_t *reader, const char *piece, size_t length,
                                           size_t offset, size_t total) {
    if (offset == 0) memset(reader, 0, sizeof *reader);
    if (offset != reader->position) reader->broken = true;
    for (size_t i = 0; i < length && !reader->broken; i++) {
        (reader->in_string ? take_in_string : take_outside_string)(reader, piece[i]);
    }
    reader->position = offset + length;

    const bool sound = total == 0 || (reader->closed && reader->version == 1);
    if (reader->position != total || reader->broken || !sound) return NULL;
    qsort(reader->list.digests, reader->list.count, sizeof(sniff_digest_t), compare_digests);
    return &reader->list;
}
