#pragma once

#include <cstdint>

namespace gpumuster::api {

/// Whether a scrape gets the series that name a namespace or a pod, and if not, why.
enum class ScrapeAccess : std::uint8_t { Granted, NoToken, Denied, ReviewFailed };

}  // namespace gpumuster::api
