#include "jobs/cause.h"

#include "base/text.h"
#include "gpus/resources.h"

namespace gpumuster::jobs {

std::string describeQuota(std::string_view resource, Quantity amount) {
  if (resource == "nvidia.com/gpu" || resource == "amd.com/gpu")
    return fmt::format("{:g} GPU{}", static_cast<double>(amount.milli()) / 1000, amount == Quantity::of(1) ? "" : "s");
  return fit::describeAmount(resource, resource == kCpu ? amount.milli() : amount.whole());
}

std::string describeMore(std::string_view resource, Quantity amount) {
  const std::string text = describeQuota(resource, amount);
  const std::size_t at = text.find(' ', text.starts_with("about ") ? std::string_view("about ").size() : 0);
  return text.substr(0, at) + " more" + text.substr(at);
}

void setHolders(std::vector<QuotaUser> holders, const Inquiry& inquiry, Cause& cause) {
  constexpr std::size_t kMaxListed = 100;
  Quantity hidden;
  std::erase_if(holders, [&](const QuotaUser& one) {
    const bool isHidden = inquiry.asker && !inquiry.asker->owns(one.job.namespaceName);
    if (isHidden) hidden += one.amount;
    return isHidden;
  });
  std::ranges::sort(holders, [](const QuotaUser& a, const QuotaUser& b) {
    return std::tie(b.amount, a.job) < std::tie(a.amount, b.job);
  });
  std::vector<std::string> names;
  for (const QuotaUser& one : holders)
    names.push_back(fmt::format("{} ({})", one.job.text(), describeQuota(cause.resource, one.amount)));
  holders.resize(std::min(holders.size(), kMaxListed));
  if (!hidden.isZero()) {
    holders.push_back({{}, hidden});
    names.insert(names.begin(), fmt::format("other tenants' jobs ({})", describeQuota(cause.resource, hidden)));
  }
  cause.holders = std::move(holders);
  if (!names.empty()) cause.summary += "; it is held by " + nameSome(names);
}

void addStart(std::string_view whyUnknown, Cause& cause) {
  cause.summary +=
      cause.startsBy
          ? fmt::format(
                "; by the holders' deadlines it can start at {} at the latest, unless other jobs are let in first",
                secondText(*cause.startsBy))
          : fmt::format("; when it can start is not known, because {}", whyUnknown);
}

std::optional<WallTime> whenGivenBack(std::vector<QuotaUser> holders, Quantity amount) {
  std::erase_if(holders, [](const QuotaUser& one) { return !one.endsBy; });
  std::ranges::sort(holders, {}, &QuotaUser::endsBy);
  for (const QuotaUser& one : holders) {
    amount = amount - one.amount;
    if (amount <= Quantity()) return one.endsBy;
  }
  return std::nullopt;
}

}  // namespace gpumuster::jobs
