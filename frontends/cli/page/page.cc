#include "frontends/cli/page/page.h"

#include <algorithm>
#include <map>
#include <span>

#include "frontends/cli/output.h"
#include "frontends/cli/page/html.h"
#include "frontends/cli/page/lanes.h"
#include "frontends/cli/profile_report.h"

namespace tenon::cli {
namespace {

constexpr const char* kStyle =
#include "page_style.inc"
    ;

constexpr const char* kHead = R"html(<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
)html";

constexpr size_t kMostRanked = 8;
constexpr size_t kMostChips = 16;

template <typename... Children>
Html tag(const char* name, const std::string& classes, const Children&... children) {
  if (classes.empty()) return Html::element(name, {}, children...);
  return Html::element(name, {{"class", classes}}, children...);
}

std::string counted(size_t count, const char* noun) {
  return cat(count, " ", noun, count == 1 ? "" : "s");
}

std::string percent(double part, double whole, int digits) {
  return decimal(whole > 0 ? 100 * std::max(part, 0.0) / whole : 0, digits) + "%";
}

// Steps are numbered from 1, as in the table that `explain` prints.
std::string anchor(int step) { return cat("step-", step + 1); }

// Steps that share a device or an op, or a single one.
struct Group {
  std::string name;
  int slowest = 0;
  size_t count = 0;
  double milliseconds = 0;
};

class Writer {
 public:
  explicit Writer(const Page& page)
      : page_(page),
        steps_(page.steps),
        is_timed_(page.why_untimed.empty()),
        total_(total_time(steps_)),
        readers_(readers_of(steps_)),
        lanes_(assign_lanes(readers_)),
        devices_{page.device} {
    for (const StepInfo& step : steps_) {
      longest_ = std::max(longest_, step.milliseconds);
      if (step.device != "host" && std::ranges::count(devices_, step.device) == 0)
        devices_.push_back(step.device);
    }
  }

  Html document() const {
    const Html head = tag("head", "", Html::verbatim(kHead), tag("title", "", page_.title),
                          tag("style", "", Html::verbatim(kStyle)));
    const Html body = tag("body", "", header(), summaries(), overview(), graph());
    Html html = Html::verbatim("<!doctype html>\n");
    html.add(Html::element("html", {{"lang", "en"}}, head, body), "\n");
    return html;
  }

 private:
  // The class that colours a device. The model's own is always the first.
  std::string colour(const std::string& device) const {
    const auto found = std::ranges::find(devices_, device);
    return found == devices_.end() ? "host" : cat("device-", found - devices_.begin());
  }

  std::string duration(double milliseconds) const {
    return total_ < 1 ? decimal(1000 * milliseconds, 1) + " µs" : decimal(milliseconds, 3) + " ms";
  }

  Html header() const {
    const auto is_fused = [](const StepInfo& step) { return !step.fused_ops.empty(); };
    const auto fell_back = [](const StepInfo& step) { return !step.refusal.empty(); };
    std::string facts = cat(counted(steps_.size(), "step"), " for ", page_.device, ", with ",
                            counted(std::ranges::count_if(steps_, is_fused), "fused region"));
    if (const auto count = std::ranges::count_if(steps_, fell_back))
      facts += cat("; ", count, " fell back");
    facts += is_timed_ ? cat(". Timed one by one, they take ", duration(total_), ".")
                       : cat(". There are no times, since ", page_.why_untimed);
    const size_t name = page_.title.find_last_of('/', page_.title.find_last_not_of('/')) + 1;
    const Html title =
        tag("h1", "", tag("small", "", page_.title.substr(0, name)), page_.title.substr(name));
    return tag("header", "", title, tag("p", "", facts),
               specs("input", page_.signature.inputs, page_.feeds),
               specs("output", page_.signature.outputs, {}));
  }

  // A long list starts closed.
  static Html specs(const char* noun, const std::vector<TensorSpec>& all,
                    const NamedTensors& feeds) {
    Html list;
    Html first;
    for (size_t i = 0; i < all.size(); ++i) {
      const auto fed = feeds.find(all[i].name);
      const bool is_plain = fed != feeds.end() && fed->second && !all[i].is_sequence;
      const std::string type = is_plain ? type_string(fed->second) : type_string(all[i]);
      list.add(tag("li", "", tag("bdi", "", all[i].name), " ", tag("code", "", type)));
      if (i < 3)
        first.add(i > 0 ? ", " : ": ", tag("bdi", "", all[i].name), " ", tag("code", "", type));
    }
    const Html title = tag("b", "", counted(all.size(), noun));
    if (all.size() <= 3) return tag("p", "specs", title, first);
    return tag("details", "specs", tag("summary", "", title, first, ", …"), tag("ul", "", list));
  }

  // With the most time first, or else with the most steps.
  template <typename NameOf>
  std::vector<Group> grouped(const NameOf& name_of) const {
    std::map<std::string, Group> by_name;
    for (int i = 0; i < std::ssize(steps_); ++i) {
      const std::string name = name_of(i);
      Group& group = by_name.try_emplace(name, Group{name, i}).first->second;
      if (steps_[i].milliseconds > steps_[group.slowest].milliseconds) group.slowest = i;
      ++group.count;
      group.milliseconds += steps_[i].milliseconds;
    }
    std::vector<Group> groups;
    groups.reserve(by_name.size());
    for (const auto& [name, group] : by_name) groups.push_back(group);
    std::ranges::stable_sort(groups, std::greater(), [](const Group& group) {
      return std::pair(group.milliseconds, group.count);
    });
    return groups;
  }

  // Each row leads to the slowest of its steps.
  Html ranking(const char* title, const std::vector<Group>& groups) const {
    Html rows;
    for (const Group& group : std::span(groups).first(std::min(groups.size(), kMostRanked))) {
      const std::string& device = steps_[group.slowest].device;
      const Html link = Html::element("a", {{"href", "#" + anchor(group.slowest)}}, group.name);
      rows.add(tag("tr", "", tag("th", "", swatch(device), link),
                   tag("td", "", counted(group.count, "step")),
                   tag("td", "", is_timed_ ? duration(group.milliseconds) : ""),
                   tag("td", "", is_timed_ ? percent(group.milliseconds, total_, 0) : "")));
    }
    if (groups.size() > kMostRanked)
      rows.add(tag("tr", "", tag("th", "rest", "and ", groups.size() - kMostRanked, " more")));
    return tag("section", "", tag("h2", "", title), tag("table", "", rows));
  }

  Html swatch(const std::string& device) const { return tag("i", "swatch " + colour(device)); }

  Html summaries() const {
    const auto op_on_device = [&](int i) {
      const StepInfo& step = steps_[i];
      return step.device == page_.device ? step.op : cat(step.op, " on ", step.device);
    };
    Html tables = ranking("By device", grouped([&](int i) { return steps_[i].device; }));
    tables.add(ranking("By op", grouped(op_on_device)));
    if (is_timed_) {
      const auto numbered = [&](int i) { return cat(i + 1, ". ", steps_[i].op); };
      tables.add(tag("div", "single", ranking("Slowest steps", grouped(numbered))));
    }
    return tag("div", "summaries", tables);
  }

  // It stays in view: a strip with a link for each step, as wide as its time, and the legend.
  Html overview() const {
    Html strip;
    for (int i = 0; i < std::ssize(steps_); ++i) {
      const StepInfo& step = steps_[i];
      const std::string width =
          is_timed_ ? percent(step.milliseconds, total_, 4) : percent(1, std::ssize(steps_), 4);
      const std::string time = is_timed_ ? cat(", ", duration(step.milliseconds)) : "";
      strip.add(Html::element("a", {{"class", colour(step.device)},
                                    {"href", "#" + anchor(i)},
                                    {"style", "width:" + width},
                                    {"tabindex", "-1"},
                                    {"title", cat(i + 1, ". ", step.op, time)}}));
    }
    Html legend;
    for (const Group& group : grouped([&](int i) { return steps_[i].device; }))
      legend.add(tag("span", "", swatch(group.name), group.name));
    legend.add(tag("span", "", tag("i", "swatch fused host"), "fused region"),
               tag("span", "hint", "Click the strip to go to a step, and a step for its details."));
    return tag("nav", "", tag("div", "strip", strip), tag("div", "legend", legend));
  }

  // A grid with a row for each step. An edge is a box that spans rows, so it follows their heights.
  Html graph() const {
    Html rows;
    for (int i = 0; i < std::ssize(steps_); ++i) {
      Html edges;
      for (const int from : steps_[i].reads) {
        const std::string style = cat("grid-row:", from + 1, "/", i + 1, ";--lane:", lanes_[from]);
        edges.add(
            Html::element("i", {{"class", from + 1 == i ? "down" : "beside"}, {"style", style}}));
      }
      rows.add("\n",
               Html::element("details",
                             {{"class", "step " + colour(steps_[i].device)},
                              {"id", anchor(i)},
                              {"style", cat("grid-row:", i + 1)}},
                             summary(i), details(i)),
               tag("div", "edges", edges));
    }
    const int lanes = lanes_.empty() ? 0 : std::ranges::max(lanes_);
    return Html::element("main",
                         {{"class", is_timed_ ? "timed" : "untimed"},
                          {"style", cat("--lanes:", std::max(lanes, 1))}},
                         rows);
  }

  static Html node(const StepInfo& step) {
    Html contents;
    if (step.depth > 0) contents.add(tag("small", "", step.subgraph));
    contents.add(tag("b", "", step.op));
    for (size_t i = 0; i < std::min(step.fused_ops.size(), kMostChips); ++i)
      contents.add(tag("span", "chip", step.fused_ops[i]));
    if (step.fused_ops.size() > kMostChips)
      contents.add(tag("small", "", "+", step.fused_ops.size() - kMostChips));
    if (step.op == "Copy" && step.kernel != "copy") contents.add(tag("small", "", step.kernel));
    if (step.runs > 1) contents.add(tag("small", "", "×", step.runs));
    if (!step.refusal.empty()) contents.add(tag("em", "", "fell back"));
    return Html::element("span",
                         {{"class", step.fused_ops.empty() ? "node" : "node fused"},
                          {"style", cat("--depth:", step.depth)}},
                         contents);
  }

  Html summary(int i) const {
    const StepInfo& step = steps_[i];
    Html time;
    if (is_timed_) {
      const std::string width = "width:" + percent(step.milliseconds, longest_, 1);
      time.add(tag("span", "time", duration(step.milliseconds)),
               tag("span", "bar", Html::element("i", {{"style", width}})));
    }
    const std::string source = step.sources.empty() ? "" : step.sources.front();
    return tag("summary", "", node(step), tag("span", "number", i + 1),
               tag("span", "where", step.device), tag("code", "result", step.result),
               tag("span", "source", tag("bdi", "", source)), time);
  }

  Html links(const std::vector<int>& steps) const {
    Html html;
    for (const int i : steps)
      html.add(Html::element("a", {{"href", "#" + anchor(i)}}, i + 1, ". ", steps_[i].op), " ");
    return html;
  }

  Html details(int i) const {
    const StepInfo& step = steps_[i];
    Html list;
    const auto fact = [&](const char* term, bool is_known, const auto&... value) {
      if (is_known) list.add(tag("dt", "", term), tag("dd", "", value...));
    };
    const auto rate = [&](int64_t amount) {
      return decimal(static_cast<double>(amount) / step.milliseconds / 1e6, 1);
    };
    const bool took_time = step.milliseconds > 0;
    Html sources;
    for (const std::string& source : step.sources) sources.add(tag("bdi", "name", source), " ");
    fact("Kernel", true, step.kernel, " on ", step.device, ", in ", step.precision);
    fact("Algorithm", !step.algorithm.empty(), step.algorithm);
    fact("Fell back", !step.refusal.empty(), step.refusal);
    fact("Fused ops", !step.fused_ops.empty(), join(step.fused_ops));
    fact("Result", !step.result.empty(), step.result);
    fact("Nodes", !step.sources.empty(), sources);
    fact("Reads", !step.reads.empty(), links(step.reads));
    fact("Read by", !readers_[i].empty(), links(readers_[i]));
    fact("Share", took_time, percent(step.milliseconds, total_, 1), " of the run");
    fact("Arithmetic", took_time && step.flops > 0, rate(step.flops), " GFLOP/s");
    fact("Memory", took_time && step.bytes > 0, rate(step.bytes), " GB/s");
    return tag("dl", "", list);
  }

  const Page& page_;
  const std::vector<StepInfo>& steps_;
  const bool is_timed_;
  const double total_;
  const std::vector<std::vector<int>> readers_;
  const std::vector<int> lanes_;
  std::vector<std::string> devices_;
  double longest_ = 0;
};

}  // namespace

std::string to_html(const Page& page) { return Writer(page).document().markup(); }

}  // namespace tenon::cli
