#version 450
// A lit surface with shadows and fog.
struct Light { vec4 position; vec3 color; float range; mat4 shadow; };
layout(binding = 0) uniform Scene { Light lights[4]; vec3 eye; int count; int mode; } scene;
layout(binding = 1) uniform sampler2D albedo;
layout(binding = 2) uniform sampler2DShadow depth;
layout(location = 0) in vec3 world;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 0) out vec4 color;

float lit(Light light) {
  vec4 p = light.shadow * vec4(world, 1);
  float sum = 0;
  for (int i = -1; i <= 1 + ROUND % 2; i++) sum += texture(depth, p.xyz / p.w + vec3(i, -i, 0) / 512.0);
  return sum / 3;
}

vec3 shade(Light light, vec3 n, vec3 base, inout float glow) {
  vec3 to = light.position.xyz - world;
  if (length(to) > light.range) return vec3(0);
  vec3 h = normalize(normalize(to) + normalize(scene.eye - world));
  float shine = pow(max(dot(n, h), 0), 8.0 + ROUND);
  glow += shine * 0.25;
  return (base * clamp(dot(n, normalize(to)), 0, 1) + shine) * light.color * lit(light);
}

void main() {
  vec4 base = texture(albedo, uv);
  if (base.a < 0.1) discard;
  vec3 sum = base.rgb * 0.05;
  float glow = 0;
  for (int i = 0; i < scene.count; i++) sum += shade(scene.lights[i], normalize(normal), base.rgb, glow);
  switch (scene.mode & 3) {
  case 0: sum = sum / (sum + 1); break;
  case 1: sum = mix(sum, vec3(0.6), exp(-distance(scene.eye, world))); break;
  default: sum = sqrt(sum.bgr);
  }
  color = vec4(sum, glow > 1 ? 1 : glow);
}
