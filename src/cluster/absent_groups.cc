#include "cluster/absent_groups.h"

#include "base/text.h"
#include "kube/discovery.h"

namespace gpumuster::cluster {

Result<std::string> AbsentGroups::call(const kube::Call& call, const std::stop_token& stop) {
  const std::string_view group = cut(cut(call.path, "/apis/").second, "/").first;
  std::unique_lock lock(mutex_);
  if (clock_.now() >= expires_) {
    expires_ = clock_.now() + life_;
    served_.reset();
    lock.unlock();
    auto served = kube::servedGroups(api_, stop);
    lock.lock();
    served_ = std::move(served);
  }
  if (served_ && !served_->contains(group)) return Error{ErrorKind::NotFound, "the server lacks that API group"};
  lock.unlock();
  return api_.call(call, stop);
}

}  // namespace gpumuster::cluster
