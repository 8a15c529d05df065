#pragma once

#include <string>

#include "akash/sdl/deployment.h"
#include "base/json.h"

// The JSON that Akash's Go types give.
namespace gpumuster::sdl {

/// These two hold registry passwords.
Json serviceJson(const Service& service);
Json manifestJson(const Deployment& deployment);
Json groupsJson(const Deployment& deployment);

/// The manifest as it is hashed.
std::string hashedText(const Deployment& deployment, Dialect dialect);
/// The SHA-256 of that in hex, which the chain calls its version.
std::string versionOf(const Deployment& deployment, Dialect dialect);

}  // namespace gpumuster::sdl
