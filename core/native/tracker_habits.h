// What the tracker learns of one device, and keeps while it is away: how often and how loudly it speaks.
#pragma once

#include <algorithm>
#include <cmath>

namespace wideep {

// The longest silence that recurs. One alone is an absence or an outage, and no habit.
class Rhythm {
 public:
  void learn(float silence_s) {
    if (silence_s > kLongestS) return;
    const float fading_s = kFading * silence_s;
    if (longest_s_ == 0) longest_s_ = silence_s;
    longest_s_ -= fading_s;
    recurring_s_ = std::max(recurring_s_ - fading_s, std::min(silence_s, longest_s_ + fading_s));
    longest_s_ = std::max(longest_s_, silence_s);
  }

  float period_s() const { return longest_s_ == 0 ? kFirstGuessS : recurring_s_; }
  float stale_s() const { return std::clamp(2.5f * period_s(), 5.0f, 1.25f * kLongestS); }
  float away_s() const { return std::clamp(6 * period_s(), 30.0f, 1.5f * kLongestS); }

 private:
  static constexpr float kFirstGuessS = 10;
  static constexpr float kLongestS = 600;
  static constexpr float kFading = 0.1f;  // a silence is forgotten in ten times its length

  float longest_s_ = 0, recurring_s_ = 0;
};

// How much stronger the device is than the survey's.
class Offset {
 public:
  void learn(float excess_db, float elapsed_s) {
    const float weight_s = std::min(elapsed_s, kRecentS / 2);
    evidence_s_ = std::min(evidence_s_ + weight_s, kMemoryS);
    // Later scans count for more, because they were placed with a better offset.
    mean_db_ += (excess_db - mean_db_) * 2 * weight_s / (evidence_s_ + weight_s);
    recent_db_ += (excess_db - recent_db_) * weight_s / std::min(evidence_s_, kRecentS);
    if (std::abs(recent_db_ - mean_db_) > kStepDb) mean_db_ = recent_db_, evidence_s_ = kRecentS;
  }

  float learned_db() const { return std::clamp(mean_db_, -kLargestDb, kLargestDb); }

  // With few sources the overall level says where a device is, so a small offset is left alone.
  float applied_db() const {
    const float doubt_db = kIgnoredDb + kScanDb / std::sqrt(1 + evidence_s_);
    return learned_db() * std::clamp((std::abs(mean_db_) - doubt_db) / kRampDb, 0.0f, 1.0f);
  }

 private:
  static constexpr float kMemoryS = 120;
  static constexpr float kRecentS = 5;
  static constexpr float kStepDb = 4;  // a sudden change: it went into a bag, or came out
  static constexpr float kIgnoredDb = 2.5f;
  static constexpr float kScanDb = 2;  // the error of one scan's excess
  static constexpr float kRampDb = 2;
  static constexpr float kLargestDb = 25;

  float mean_db_ = 0, recent_db_ = 0, evidence_s_ = 0;
};

}  // namespace wideep
