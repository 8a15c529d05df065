#pragma once

#include "apps/cli/commands.h"
#include "fit/fit.h"
#include "sdl/parse.h"
#include "sdl/render.h"

// `fit`, and the commands of `sdl`.
namespace gpumuster::apps {

struct DeploymentFlags {
  std::string file;
  std::string groupsFile;
  sdl::Options reading;
  std::string group;
  fit::Request request;
  sdl::RenderOptions rendering;
};

enum class SdlOutput : std::uint8_t { Manifest, Groups, Version };

Result<Verdict> runSdlCheck(const DeploymentFlags& flags, views::Format format);
Result<Verdict> runSdlOutput(SdlOutput output, const DeploymentFlags& flags, views::Format format);
Result<Verdict> runSdlRender(const DeploymentFlags& flags, views::Format format, const Inputs& inputs);
Result<Verdict> runFit(const DeploymentFlags& flags, views::Format format, const Inputs& inputs);

}  // namespace gpumuster::apps
