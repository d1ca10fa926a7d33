// How both sides of every comparison are timed.
#pragma once

#include <vector>

#include "peers/peer.h"

namespace bench {

double seconds_of(const std::function<void()>& work);
double median(std::vector<double> values);

/// Sleeps until no thread of this process runs: OpenMP's threads and Lockstep's both spin for a while after
/// work.
void wait_until_idle();

/// Waits until idle, warms up, and then gives the median of at least three runs, and of as many more as fit
/// in `measured_seconds`.
double median_seconds(const std::function<void()>& work, double measured_seconds = 0.2);

/// For a peer: stores `median_seconds` of its work.
Timer timer_into(double& seconds);

}  // namespace bench
