#pragma once

#include <map>
#include <string>
#include <vector>

#include "health/limits.h"
#include "health/persistence.h"
#include "triage/placement.h"

namespace gpumuster::triage {

/// What the witnesses have said this time.
struct Statements {
  std::vector<Testimony> testimonies;
  std::vector<Unchecked> unread;
  std::vector<Unchecked> notFound;
};

/// Turns statements into a diagnosis of each machine. Heard again and again, it keeps what it can no longer see.
class Hearing {
 public:
  explicit Hearing(health::Limits limits) : limits_(limits) {}

  Shared<Witnesses> hear(Statements statements, const Fleet& fleet, WallTime now);

 private:
  struct Memory {
    Shared<Witnessed> latest;
    health::Persistence persistence;
  };

  Shared<Witnessed> judge(const Case& one, Memory& memory, WallTime now) const;

  health::Limits limits_;
  std::map<std::string, Memory> memories_;
};

}  // namespace gpumuster::triage
