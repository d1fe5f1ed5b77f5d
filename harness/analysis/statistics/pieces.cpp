#include "analysis/statistics/pieces.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/statistics.hpp"

namespace userbench {

Pieces::Pieces(std::span<const double> logs) : logs_(logs), residuals_(logs.size()) {
  // The oldest piece takes the remainder, so that the newest points can stand alone.
  std::size_t begin = 0;
  for (std::size_t end = kShortestPlateau + (logs.size() % kShortestPlateau); begin < logs.size();
       end += kShortestPlateau) {
    fit(pieces_.emplace_back(Plateau{.begin = begin, .end = std::min(end, logs.size())}));
    begin = end;
  }
}

Noise Pieces::measure_noise_at(std::size_t cut) {
  const std::size_t at = pieces_[cut].begin;
  const Noise noise =
      noise_between(at - std::min(at, kNoiseReach), std::min(logs_.size(), at + kNoiseReach));
  pieces_[cut].noise = noise.deviation;
  return noise;
}

Noise Pieces::latest_noise() const {
  return noise_between(logs_.size() - std::min(logs_.size(), 2 * kNoiseReach), logs_.size());
}

Pieces::Step Pieces::step_at(std::size_t cut, double deviation) const {
  const auto [before, before_count] = ordinary_mean(pieces_[cut - 1], deviation);
  const auto [after, after_count] = ordinary_mean(pieces_[cut], deviation);
  return {std::abs(after - before) / deviation, (1 / before_count) + (1 / after_count)};
}

double Pieces::support_at(std::size_t cut, double deviation, double cap) const {
  const auto [shorter, longer] =
      std::ranges::minmax(pieces_[cut - 1], pieces_[cut], {}, &Plateau::size);
  const double step = (shorter.level - longer.level) / deviation;
  const double middle = std::midpoint(shorter.level, longer.level);
  const double reach = (std::abs(step) / 2) + 2;
  double support = 0;
  for (const double value : points_of(shorter))
    support +=
        std::clamp(step * std::clamp((value - middle) / deviation, -reach, reach), -cap, cap);
  return support;
}

void Pieces::rejoin(const std::vector<bool>& is_dropped) {
  std::vector<Plateau> joined;
  for (std::size_t index = 0; index < pieces_.size(); ++index) {
    if (is_dropped[index]) {
      joined.back().end = pieces_[index].end;
      fit(joined.back());
    } else {
      joined.push_back(pieces_[index]);
    }
  }
  pieces_ = std::move(joined);
  for (std::size_t cut = 1; cut < pieces_.size(); ++cut) move_cut(cut);
}

std::vector<Plateau> Pieces::plateaus() const {
  std::vector<Plateau> plateaus = pieces_;
  for (Plateau& plateau : plateaus) {
    // A short plateau borrows points from its neighbours to measure its noise.
    constexpr std::size_t kFewest = kNoiseReach / 2;
    const std::size_t begin = std::min(plateau.begin, plateau.end - std::min(plateau.end, kFewest));
    plateau.noise =
        noise_between(begin, std::max(plateau.end, std::min(logs_.size(), kFewest))).deviation;
    plateau.level = ordinary_mean(plateau, plateau.noise).first;
  }
  return plateaus;
}

std::span<const double> Pieces::points_of(const Plateau& piece) const {
  return logs_.subspan(piece.begin, piece.size());
}

Noise Pieces::noise_between(std::size_t begin, std::size_t end) const {
  const auto levels = std::ranges::lower_bound(pieces_, end, {}, &Plateau::begin) -
                      std::ranges::upper_bound(pieces_, begin, {}, &Plateau::end);
  return measure_noise(std::span(residuals_).subspan(begin, end - begin),
                       static_cast<std::size_t>(levels));
}

std::pair<double, double> Pieces::ordinary_mean(const Plateau& piece, double deviation) const {
  double sum = 0;
  double count = 0;
  for (std::size_t i = piece.begin; i < piece.end; ++i) {
    if (std::abs(residuals_[i]) > kOutlierDistance * deviation) continue;
    sum += residuals_[i];
    ++count;
  }
  count = std::max(count, 1.0);
  return {piece.level + (sum / count), count};
}

void Pieces::fit(Plateau& piece) {
  piece.level = median(points_of(piece));
  for (std::size_t i = piece.begin; i < piece.end; ++i) residuals_[i] = logs_[i] - piece.level;
}

/// Moves a cut to the least-squares split of its two pieces, with outliers clamped.
void Pieces::move_cut(std::size_t cut) {
  Plateau& left = pieces_[cut - 1];
  Plateau& right = pieces_[cut];
  const double low = std::min(left.level, right.level) - right.noise;
  const double high = std::max(left.level, right.level) + right.noise;
  const auto drawn_in = [&](std::size_t i) {
    // A point far from both levels does little more than break a tie.
    constexpr double kWeightOfOutlier = 0.1;
    const double inside = std::clamp(logs_[i], low, high);
    const bool is_wild = std::abs(logs_[i] - inside) > (kOutlierDistance - 1) * right.noise;
    return is_wild ? std::lerp(std::midpoint(low, high), inside, kWeightOfOutlier) : inside;
  };
  const auto length = static_cast<double>(right.end - left.begin);
  double total = 0;
  for (std::size_t i = left.begin; i < right.end; ++i) total += drawn_in(i);

  std::size_t best = right.begin;
  double best_gain = 0;
  double excess = 0;
  for (std::size_t at = left.begin + 1; at + kShortestPlateau <= right.end; ++at) {
    excess += drawn_in(at - 1) - (total / length);
    const auto before = static_cast<double>(at - left.begin);
    const double gain = excess * excess / (before * (length - before));
    if (at < left.begin + kShortestPlateau || gain <= best_gain) continue;
    best = at;
    best_gain = gain;
  }
  if (best == right.begin) return;
  left.end = right.begin = best;
  fit(left);
  fit(right);
}

}  // namespace userbench
