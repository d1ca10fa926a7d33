// Finds the data races of a launch that runs in the forward order.
//
// That order makes time nest: a grid phase holds workgroups, a workgroup holds phases between barriers, and a
// phase holds one turn of each subgroup. So one time stamp tells whether an earlier access was in another
// workgroup, before a barrier, or in another subgroup. Only within a turn are vector clocks needed.
//
// Each element that is touched has a list of earlier accesses, newest first. An access is dropped from it
// when another from the same line would race with all that it could race with, so lists stay short and no
// racing pair of lines is lost.
#pragma once

#include <map>

#include "backends/reference/interpreter.h"

namespace lockstep::checker {

/// One invocation at one row.
struct Touch {
  RowId row = no_row;
  u64 group = 0;
  u32 place = 0;  ///< In the workgroup.
};

/// The first race of one pair of lines on one array.
struct Race {
  Touch first;
  Touch second;
  u64 index = 0;
  u64 count = 0;
};

class RaceFinder : public reference::Observer {
 public:
  explicit RaceFinder(const reference::Job& job);

  void begin_grid_phase() override { grid_phase_start_ = ++now_; }
  void begin_workgroup() override { workgroup_start_ = ++now_; }
  void begin_workgroup_phase() override { phase_start_ = ++now_; }
  void begin_turn() override { turn_start_ = ++now_; }
  void access(const reference::Event& event) override;
  void barrier(const reference::Event& event) override;

  /// In the order in which they were found.
  const std::vector<Race>& races() const { return races_; }

 private:
  enum class Kind : u8 { Load, AtomicLoad, Store, AtomicStore, AtomicUpdate };

  /// The rows that access one array from one line in one way are one site, named by the first of them.
  struct Site {
    RowId first = no_row;
    RowId first_of_line = no_row;  ///< The same, in any way.
    Kind kind = Kind::Load;
  };

  using Link = u32;  // 0 ends a list.

  /// Lanes of one subgroup that touched an element from one site at one time.
  struct Record {
    u64 time;
    u64 value;  ///< The bits that a store left. Otherwise 0.
    u64 group;
    u32 first_place;
    reference::LaneMask lanes;
    RowId site;
    Link next;
  };

  static constexpr u32 page_size = 256;
  static constexpr u32 chunk_size = 4096;
  using Page = std::array<Link, page_size>;

  /// The lists of one array. Pages are made when they are first touched.
  struct Shadow {
    u64 length = 0;  ///< 0 if the array cannot have a race.
    std::vector<std::unique_ptr<Page>> pages;

    Link& list_of(u64 index);
  };

  void touch(Link& list, const Record& access, u64 index, u64 forget_before);
  bool is_foreign(const Record& old) const;
  reference::LaneMask unordered_lanes(const Record& old, u32 lane) const;
  bool conflicts(const Record& a, const Record& b) const;
  void report(const Record& old, reference::LaneMask lanes, const Record& access, u64 index);

  Record& record(Link link) { return chunks_[link / chunk_size][link % chunk_size]; }
  void insert(Link& list, const Record& access);
  void remove(Link& link);

  const ProgramData& program_;
  std::vector<Site> sites_;      // By row.
  std::vector<Shadow> shadows_;  // By symbol.
  std::vector<std::unique_ptr<Record[]>> chunks_;
  Link next_new_ = 1;
  Link reusable_ = 0;
  i64 credit_;

  u64 now_ = 0;
  u64 grid_phase_start_ = 0;
  u64 workgroup_start_ = 0;
  u64 phase_start_ = 0;
  u64 turn_start_ = 0;
  u64 last_full_barrier_ = 0;  // The last `subgroup_barrier` with all 32 lanes.
  // What lane j did before the time at [i][j] is ordered before what lane i does now.
  std::array<std::array<u64, subgroup_size>, subgroup_size> known_until_{};

  std::vector<Race> races_;
  std::map<std::pair<RowId, RowId>, std::size_t> race_of_lines_;
  decltype(race_of_lines_)::iterator latest_race_ = race_of_lines_.end();
};

/// The elements of a buffer or array.
u64 length_of(const reference::Job& job, SymbolId symbol);

/// How many elements, from its index on, an access touches.
u32 elements_touched(const Rows& rows, RowId access);

}  // namespace lockstep::checker
