// Limits what a file may hold. A few compressed bytes can expand to gigabytes, so each kind of growth has a limit.
// The messages in precheck.c and decoder.c, and docs/formats.md, quote these numbers.
#pragma once

enum {
  INPUT_MAX_BYTES = 256 << 20,        // before and after decompression
  INPUT_MAX_ENTRY_BYTES = 1 << 20,    // one string, sample or location; unpacked, it can be 50 times larger
  INPUT_MAX_ENTRIES = 4000000,        // samples, strings, locations...: each becomes a Ruby object
  INPUT_MAX_LABELS = 1024,            // on one sample
  INPUT_MAX_PARTS = 16000000,         // labels and lines in all: each is unpacked by itself
  INPUT_MAX_FRAMES = 100000000,       // in all samples, with inlined calls expanded
  INPUT_MAX_DOCUMENT_BYTES = 1 << 30, // the tables that the file turns into
};

// Names and labels count at each use, because readers hash and compare them that often.
#define INPUT_MAX_TEXT_BYTES (4ULL << 30)
