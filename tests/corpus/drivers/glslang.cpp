// glslang SHADER ROUNDS: compiles a GLSL fragment shader to SPIR-V, then validates and optimizes that with
// SPIRV-Tools. Each round defines ROUND differently, and prints a size and a checksum.
#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>
#include <spirv-tools/optimizer.hpp>

#include <cstdio>
#include <fstream>
#include <iterator>

static std::vector<uint32_t> compile(const char *source, int round) {
  const auto rules = EShMessages(EShMsgSpvRules | EShMsgVulkanRules);
  const std::string preamble = "#define ROUND " + std::to_string(round) + "\n";
  glslang::TShader shader(EShLangFragment);
  shader.setStrings(&source, 1);
  shader.setPreamble(preamble.c_str());
  shader.setEnvInput(glslang::EShSourceGlsl, EShLangFragment, glslang::EShClientVulkan, 100);
  shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_1);
  shader.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_3);
  glslang::TProgram program;
  program.addShader(&shader);
  if (!shader.parse(GetDefaultResources(), 450, false, rules) || !program.link(rules)) {
    fprintf(stderr, "glslang: %s%s", shader.getInfoLog(), program.getInfoLog());
    exit(1);
  }
  std::vector<uint32_t> words;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangFragment), words);
  return words;
}

int main(int argc, char **argv) {
  if (argc != 3) return fputs("usage: glslang SHADER ROUNDS\n", stderr), 2;
  std::ifstream file(argv[1]);
  if (!file) return perror(argv[1]), 1;
  const std::string source(std::istreambuf_iterator<char>(file), {});
  glslang::InitializeProcess();
  for (int round = 0; round < atoi(argv[2]); round++) {
    const std::vector<uint32_t> words = compile(source.c_str(), round);
    std::vector<uint32_t> optimized;
    spvtools::Optimizer optimizer(SPV_ENV_VULKAN_1_1);
    optimizer.RegisterPerformancePasses();
    if (!optimizer.Run(words.data(), words.size(), &optimized)) return fputs("glslang: invalid SPIR-V\n", stderr), 1;
    uint64_t sum = 0;
    for (uint32_t word : optimized) sum = sum * 1000003 + word;
    printf("%d %zu %016lx\n", round, optimized.size(), sum);
  }
  glslang::FinalizeProcess();
}
