// Six kernels of bench/kernels in ISPC. Each function does one row or block, which kernels.cpp shares out.

export void heat_row(uniform const float u[], uniform int n, uniform int row, uniform float next[]) {
  uniform int y = row % n;
  uniform int z = row / n;
  uniform int first = row * n;
  if (y == 0 || z == 0 || y == n - 1 || z == n - 1) {
    foreach (at = first ... first + n) { next[at] = u[at]; }
    return;
  }
  next[first] = u[first];
  foreach (at = first + 1 ... first + n - 1) {
    float around = u[at - 1] + u[at + 1] + u[at - n] + u[at + n] + u[at - n * n] + u[at + n * n];
    next[at] = 0.4f * u[at] + 0.1f * around;
  }
  next[first + n - 1] = u[first + n - 1];
}

export void filter_row(uniform const float image[], uniform const float weights[], uniform int n,
                       uniform int side, uniform int i, uniform float filtered[]) {
  uniform int radius = side / 2;
  foreach (j = 0 ... n) {
    float sum = 0;
    for (uniform int di = -radius; di <= radius; ++di) {
      uniform int y = i + di;
      if (y < 0 || y >= n) continue;
      for (uniform int dj = -radius; dj <= radius; ++dj) {
        int x = j + dj;
        if (x >= 0 && x < n) sum += weights[(di + radius) * side + dj + radius] * image[y * n + x];
      }
    }
    filtered[i * n + j] = sum;
  }
}

export void nearest_centres(uniform const float points[], uniform const float centres[], uniform int count,
                            uniform int dimensions, uniform int begin, uniform int end, uniform int nearest[]) {
  foreach (i = begin ... end) {
    float least = floatbits(0x7F800000);
    int best = 0;
    for (uniform int c = 0; c < count; ++c) {
      float distance = 0;
      for (uniform int d = 0; d < dimensions; ++d) {
        float gap = points[i * dimensions + d] - centres[c * dimensions + d];
        distance += gap * gap;
      }
      if (distance < least) {
        least = distance;
        best = c;
      }
    }
    nearest[i] = best;
  }
}

export void pulls(uniform const float bodies[], uniform int n, uniform int begin, uniform int end,
                  uniform float pull[]) {
  foreach (i = begin ... end) {
    float<3> me = {bodies[4 * i], bodies[4 * i + 1], bodies[4 * i + 2]};
    float<3> sum = {0, 0, 0};
    for (uniform int k = 0; k < n; ++k) {
      float<3> gap = {bodies[4 * k] - me.x, bodies[4 * k + 1] - me.y, bodies[4 * k + 2] - me.z};
      float inverse = 1.0f / sqrt(gap.x * gap.x + gap.y * gap.y + gap.z * gap.z + 0.01f);
      sum += gap * (bodies[4 * k + 3] * inverse * inverse * inverse);
    }
    for (uniform int axis = 0; axis < 3; ++axis) pull[3 * i + axis] = sum[axis];
  }
}

static inline float mix(float a, float b, float t) { return a + (b - a) * t; }

static inline float in_plane(uniform const float field[], uniform int n, int first, float tx, float ty) {
  return mix(mix(field[first], field[first + 1], tx), mix(field[first + n], field[first + n + 1], tx), ty);
}

export void interpolate(uniform const float positions[], uniform const float field[], uniform int n,
                        uniform int begin, uniform int end, uniform float values[]) {
  foreach (p = begin ... end) {
    float<3> at = {positions[3 * p], positions[3 * p + 1], positions[3 * p + 2]};
    float<3> cell = {floor(at.x), floor(at.y), floor(at.z)};
    float<3> t = at - cell;
    int corner = ((int)cell.z * n + (int)cell.y) * n + (int)cell.x;
    values[p] = mix(in_plane(field, n, corner, t.x, t.y), in_plane(field, n, corner + n * n, t.x, t.y), t.z);
  }
}

struct Node {
  float low[3];
  float high[3];
  int child;
};

export void cast_row(uniform const Node nodes[], uniform int n, uniform int i, uniform float depth[]) {
  uniform const float eye[3] = {0.5f, 0.5f, -1.0f};
  foreach (j = 0 ... n) {
    float inverse[3] = {1.0f / ((j + 0.5f) / n - 0.5f), 1.0f / ((i + 0.5f) / n - 0.5f), 1.0f / 1.5f};
    float nearest = 10;
    int stack[32];
    stack[0] = 0;
    int size = 1;
    while (size > 0) {
      int at = stack[--size];
      float enter = floatbits(0xFF800000);
      float leave = floatbits(0x7F800000);
      for (uniform int axis = 0; axis < 3; ++axis) {
        float a = (nodes[at].low[axis] - eye[axis]) * inverse[axis];
        float b = (nodes[at].high[axis] - eye[axis]) * inverse[axis];
        enter = max(enter, min(a, b));
        leave = min(leave, max(a, b));
      }
      if (enter > leave || enter >= nearest) continue;
      int child = nodes[at].child;
      if (child == 0) {
        nearest = enter;
      } else {
        stack[size++] = child + 1;
        stack[size++] = child;
      }
    }
    depth[i * n + j] = nearest;
  }
}
