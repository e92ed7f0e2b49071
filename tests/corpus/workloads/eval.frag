#version 450
// A ray marcher over noisy ground.
struct Hit { float distance; int material; };
layout(binding = 0) uniform Camera { mat3 view; vec3 origin; vec2 size; float time; vec4 palette[3]; } camera;
layout(binding = 1) uniform samplerCube sky;
layout(location = 0) out vec4 pixel;

float hash(uvec2 p) {
  uint h = (p.x * 1597u + ROUND) ^ (p.y << 7);
  return float(h * h >> 16) / 65535.0;
}

Hit nearest(vec3 p) {
  Hit hit = Hit(p.y + smoothstep(0, 1, hash(uvec2(abs(p.xz)))), 0);
  float ball = length(p - vec3(sin(camera.time), 1, 4)) - 1;
  if (ball < hit.distance) hit = Hit(ball, 1 + ROUND % 2);
  return hit;
}

bool march(vec3 ray, out vec3 at, out int material) {
  at = camera.origin;
  material = 0;
  int steps = 0;
  while (steps++ < 64) {
    Hit hit = nearest(at);
    material = hit.material;
    if (hit.distance < 0.001) return true;
    at += ray * hit.distance;
  }
  return false;
}

void main() {
  vec3 ray = camera.view * normalize(vec3(gl_FragCoord.xy / camera.size * 2 - 1, 1.5)), at;
  int material;
  pixel = texture(sky, ray);
  if (march(ray, at, material) && at.z < 50) {
    vec3 up = normalize(cross(dFdx(at), dFdy(at)));
    pixel = camera.palette[material] * max(up.y, 0.1) + texture(sky, reflect(ray, up)) * 0.2;
  }
}
