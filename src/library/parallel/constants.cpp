#include "library/parallel/constants.h"

#include "library/kit/embedded.h"

namespace lockstep::parallel {

kit::Library kernel_library() {
  return kit::embedded_library("library/parallel", {
                                                       {"RADIX", radix},
                                                       {"STATUS_VALUE_BYTES", status_value_bytes},
                                                       {"PAIRWISE_TILE", pairwise_tile},
                                                       {"SEGMENT_PIECE", segment_piece},
                                                       {"EXACT_TERM_BITS", exact_term_bits},
                                                       {"EXACT_TOTAL_WORDS", exact_total_words},
                                                       {"AXIS_RUN", axis_run},
                                                       {"SORT_BUCKETS", sort_buckets},
                                                       {"SORT_BINS", sort_bins},
                                                       {"PRODUCT_BLOCK", product_block},
                                                       {"SUM", Reduction::Sum},
                                                       {"MIN", Reduction::Min},
                                                       {"MAX", Reduction::Max},
                                                       {"AND", Reduction::And},
                                                       {"OR", Reduction::Or},
                                                       {"HOW_MANY", Question::HowMany},
                                                       {"WHETHER_ANY", Question::WhetherAny},
                                                       {"ONLY_FIRST", region::OnlyFirst},
                                                       {"ONLY_SECOND", region::OnlySecond},
                                                       {"BOTH", region::Both},
                                                   });
}

}  // namespace lockstep::parallel
