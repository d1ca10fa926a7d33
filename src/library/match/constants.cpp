#include "library/match/constants.h"

#include <cstddef>

#include "library/kit/embedded.h"
#include "library/match/anchors.h"
#include "library/match/batch.h"
#include "library/match/tables.h"

namespace lockstep::match {

kit::Library kernel_library() {
  const auto total_at = [](std::size_t offset) { return static_cast<u32>(offset / sizeof(u64)); };
  return kit::embedded_library("library/match/kernels",
                               {
                                   {"ENDS", Mode::Ends},
                                   {"SPANS", Mode::Spans},
                                   {"COUNTS", Mode::Counts},
                                   {"OCCURRENCES", Mode::Occurrences},
                                   {"RESULT_TOTAL", total_at(offsetof(Totals, results))},
                                   {"HIT_TOTAL", total_at(offsetof(Totals, hits))},
                                   {"LONG_CHAINS", total_at(offsetof(Totals, long_chains))},
                                   {"PATTERN_BITS", pattern_bits},
                                   {"TIER_SHIFT", tier_shift},
                                   {"IS_REGEX_SHIFT", is_regex_shift},
                                   {"ENTRY_TAG", entry_word::TagAndRecord},
                                   {"ENTRY_WORDS", entry_word::Count},
                                   {"LITERAL_BLOCKS", literal_blocks},
                                   {"BLOCK_MASK", block_word::Mask},
                                   {"BLOCK_WORDS", block_word::Count},
                                   {"TARGET_PLACE", target_word::Place},
                                   {"TARGET_WORDS", target_word::Count},
                                   {"JUMP_ALIKE", jump_word::Alike},
                                   {"JUMP_WORDS", jump_word::Count},
                                   {"CLASS_MAP", class_map_bytes},
                                   {"STOPS", most_stops},
                                   {"FIRST_TICKET", first_ticket},
                                   {"RUN_ROWS", run_rows},
                                   {"WIDEST_GRAM", widest_gram},
                                   {"MARK_POSITIONS", positions_of_a_mark},
                                   {"FILTER_WORDS", filter_words},
                                   {"LOW_FACTOR", gram_hash::low_factor},
                                   {"HIGH_FACTOR", gram_hash::high_factor},
                                   {"WORD_SHIFT", gram_hash::word_shift},
                                   {"FIRST_BIT_SHIFT", gram_hash::first_bit_shift},
                                   {"SECOND_BIT_SHIFT", gram_hash::second_bit_shift},
                                   {"BEFORE_TURN", gram_hash::before_turn},
                                   {"AFTER_TURN", gram_hash::after_turn},
                                   {"MOST_WORDS", most_state_words},
                                   {"HEADER", field::Count},
                                   {"PATTERN", field::Pattern},
                                   {"WORDS", field::Words},
                                   {"RECORD", field::Record},
                                   {"CLASSES", field::Classes},
                                   {"CARRY", field::Carry},
                                   {"LEAD", field::Lead},
                                   {"LONGEST", field::Longest},
                                   {"IS_UNFILTERED", field::IsUnfiltered},
                                   {"QUIET", field::Quiet},
                                   {"TRAITS", field::Traits},
                                   {"IS_LAZY", trait::IsLazy},
                                   {"HAS_CONDITIONS", trait::HasConditions},
                                   {"HAS_LINE_ENDS", trait::HasLineEnds},
                                   {"LEAD_BYTES", part::LeadBytes},
                                   {"FIRST_BYTES", part::FirstBytes},
                                   {"STARTS", part::Starts},
                                   {"ACCEPTS", part::Accepts},
                                   {"MASKS", part::Masks},
                                   {"LOOP_MASK", state_mask::Loops},
                                   {"JUMP_MASK", state_mask::Jumps},
                                   {"MASK_COUNT", state_mask::Count},
                                   {"GLANCE_CLASSES", glance_part::Classes},
                                   {"GLANCE_FOLLOWS", glance_part::Follows},
                                   {"FILE_EDGE", Side::FileEdge},
                                   {"NEWLINE", Side::Newline},
                                   {"WORD", Side::Word},
                                   {"OTHER", Side::Other},
                                   {"CRLF", Side::Crlf},
                                   {"SIDES_AFTER", sides_after},
                                   {"TILES", order_tiles},
                                   {"GUESSES", sweep_guesses},
                                   {"TRUE_ENTRY", sweep_row::TrueEntry},
                                   {"WORKING", sweep_row::Working},
                                   {"ENTERING", sweep_row::Entering},
                                   {"LEAVING", sweep_row::Leaving},
                                   {"ROWS", sweep_row::Count},
                               });
}

}  // namespace lockstep::match
