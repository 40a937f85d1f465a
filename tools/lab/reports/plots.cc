#include "hlojit/tools/lab/reports/plots.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "hlojit/tools/lab/number_format.h"
#include "hlojit/tools/lab/reports/wording.h"

namespace hlojit {
namespace {

using Program = std::vector<const InstructionDiagnosis*>;

// The instructions go across, and a logarithm goes up from `low` to `high`.
class Plot {
 public:
  static constexpr double kLeft = 50, kRight = 740, kTop = 22, kBottom = 230;

  Plot(const Program& program, int low, int high, absl::string_view base)
      : count_(program.size()), low_(low), high_(high) {
    const int step = (high - low) / 8 + 1;
    for (int tick = high - (high % step + step) % step; tick >= low; tick -= step) {
      absl::StrAppendFormat(&svg, R"(<path class="rule" d="M%g %.1fH1000"/>)", kLeft, Y(tick));
      Label(kLeft - 6, Y(tick) + 4, "end", absl::StrCat(base, tick));
    }
    constexpr size_t kMaxLabels = 8, kMaxLabelLength = 12;
    for (size_t i = 0; i < count_; i += (count_ - 1) / kMaxLabels + 1) {
      Label(X(i), kBottom + 20, "middle", program[i]->place.name.substr(0, kMaxLabelLength));
    }
  }

  double spacing() const { return (kRight - kLeft) / static_cast<double>(count_); }
  double X(size_t i) const { return kLeft + (static_cast<double>(i) + 0.5) * spacing(); }
  double Y(double value) const {
    return kBottom - (kBottom - kTop) * (std::clamp(value, low_, high_) - low_) / (high_ - low_);
  }
  void Label(double x, double y, absl::string_view anchor, absl::string_view text) {
    absl::StrAppendFormat(&svg, R"(<text x="%.1f" y="%.1f" text-anchor="%s">%s</text>)", x, y,
                          anchor, EscapeHtml(text));
  }
  std::string Finish() const {
    return R"(<svg viewBox="0 0 1000 260" role="img">)" + svg + "</svg>";
  }

  std::string svg;

 private:
  size_t count_;
  double low_, high_;
};

Program InOrder(const Diagnosis& diagnosis) {
  Program program;
  for (const InstructionDiagnosis& x : diagnosis.instructions) program.push_back(&x);
  std::ranges::sort(program, {}, &InstructionDiagnosis::position);
  return program;
}

}  // namespace

std::string PlotErrors(const Diagnosis& diagnosis) {
  const Program program = InOrder(diagnosis);
  if (program.empty()) return "";
  double low = -2;
  for (const InstructionDiagnosis* x : program) {
    for (const double error : {x->local_error, x->total_error}) {
      if (error == 0 || !std::isfinite(error)) continue;
      low = std::min(low, std::floor(std::log10(error)) - 1);
    }
  }
  Plot plot(program, static_cast<int>(std::max(low, -18.0)), 0, "1e");
  std::string line, dots;
  for (const InstructionDiagnosis* x : program) {
    if (std::isnan(x->local_error)) continue;
    const double across = plot.X(x->position), up = plot.Y(std::log10(x->local_error));
    if (!std::isnan(x->total_error)) {
      absl::StrAppendFormat(&line, "%.1f,%.1f ", across, plot.Y(std::log10(x->total_error)));
    }
    absl::StrAppendFormat(
        &dots,
        R"(<circle class="local" cx="%.1f" cy="%.1f" r="3.5"><title>%s: local %.1e, total %.1e</title></circle>)",
        across, up, EscapeHtml(Describe(x->place)), x->local_error, x->total_error);
  }
  absl::StrAppend(&plot.svg, R"(<polyline class="total" points=")", line, R"("/>)", dots);
  const auto* worst = *std::ranges::max_element(program, {}, &InstructionDiagnosis::share);
  const double peak = std::fmax(std::fmax(worst->local_error, 0), worst->total_error);
  plot.Label(plot.X(worst->position), plot.Y(std::log10(peak)) - 9, "middle", worst->place.name);
  return plot.Finish();
}

std::string PlotRanges(const Diagnosis& diagnosis) {
  const Program program = InOrder(diagnosis);
  if (program.empty()) return "";
  using enum ElementType;
  double low = -28, high = 20;  // f16 fits.
  for (const InstructionDiagnosis* x : program) {
    if (x->largest == 0) continue;
    low = std::min(low, std::log2(x->smallest) - 2);
    high = std::max(high, std::log2(x->largest) + 2);
  }
  Plot plot(program, static_cast<int>(low), static_cast<int>(high), "2^");
  for (const InstructionDiagnosis* x : program) {
    if (x->largest == 0) continue;
    absl::StrAppendFormat(
        &plot.svg,
        R"(<path class="range%s" stroke-width="%.1f" d="M%.1f %.1fV%.1f"><title>%s: %.2g to %.2g</title></path>)",
        x->overflows + x->underflows > 0 ? " outside" : "",
        std::clamp(plot.spacing() / 2, 1.0, 6.0), plot.X(x->position),
        plot.Y(std::log2(x->smallest)), plot.Y(std::log2(x->largest)),
        EscapeHtml(Describe(x->place)), x->smallest, x->largest);
  }
  double across = Plot::kRight + 20;
  for (const ElementType type : {kF4E2M1FN, kF8E4M3FN, kF8E5M2, kF16, kBF16}) {
    const NumberFormat format = NumberFormat::Of(type);
    const auto band = [&](absl::string_view kind, double from, double to) {
      absl::StrAppendFormat(&plot.svg, R"(<path class="%s" d="M%g %.1fh20V%.1fh-20z"/>)", kind,
                            across, plot.Y(std::log2(from)), plot.Y(std::log2(to)));
    };
    band("subnormal", format.smallest(), format.smallest_normal());
    band("normal", format.smallest_normal(), format.largest);
    plot.Label(across + 10, Plot::kBottom + 20, "middle",
               absl::StrReplaceAll(format.name, {{"f4", ""}, {"f8", ""}, {"fn", ""}}));
    across += 50;
  }
  return plot.Finish();
}

}  // namespace hlojit
