"""The programs of examples/python on Taichi's fields, with its atomics and random numbers."""

import math

import taichi as ti

from peers import in_taichi

start, synchronize = in_taichi.start, in_taichi.synchronize
upload, download = in_taichi.upload, in_taichi.download


def vectors(values):
    return ti.Vector.field(values.shape[-1], ti.f32, values.shape[:-1])


def scalars(values):
    return ti.field({"int32": ti.i32, "float32": ti.f32, "float64": ti.f64}[values.dtype.name], values.shape)


def prepare_fluid(x, v, gradient, volume, nodes, dt, steps):
    n, d = len(nodes), x.shape[1]
    x, v, volume, nodes = vectors(x), vectors(v), scalars(volume), vectors(nodes)
    gradient = ti.Matrix.field(d, d, ti.f32, x.shape)
    Node = ti.types.vector(d + 1, ti.f32)  # Its momentum and its mass.

    @ti.func
    def stencil(position):
        first = int(position * n - 0.5)
        offset = position * n - first
        w = ti.Matrix.rows([0.5 * (1.5 - offset) ** 2, 0.75 - (offset - 1) ** 2, 0.5 * (offset - 0.5) ** 2])
        return first, offset, w

    @ti.kernel
    def step():
        for at in ti.grouped(nodes):
            nodes[at] = 0
        for p in x:
            first, offset, w = stencil(x[p])
            stress = -4 * dt * 400 * n * n * (volume[p] - 1)
            affine = (gradient[p] + stress * ti.Matrix.identity(ti.f32, d)) / n
            velocity = v[p]
            for at in ti.static(ti.grouped(ti.ndrange(*[3] * d))):
                weight = 1.0
                for axis in ti.static(range(d)):
                    weight *= w[at[axis], axis]
                momentum = velocity + affine @ (at - offset)
                nodes[first + at] += weight * Node(momentum, 1.0)
        for at in ti.grouped(nodes):
            if nodes[at][d] > 0:
                u = nodes[at][:d] / nodes[at][d]
                u[1] -= dt * 9.8
                for axis in ti.static(range(d)):
                    is_stopped = (at[axis] < 3 and u[axis] < 0) or (at[axis] >= n - 3 and u[axis] > 0)
                    nodes[at][axis] = 0.0 if is_stopped else u[axis]
        for p in x:
            first, offset, w = stencil(x[p])
            velocity, slope = ti.Vector.zero(ti.f32, d), ti.Matrix.zero(ti.f32, d, d)
            for at in ti.static(ti.grouped(ti.ndrange(*[3] * d))):
                weight = 1.0
                for axis in ti.static(range(d)):
                    weight *= w[at[axis], axis]
                share = weight * nodes[first + at][:d]
                velocity += share
                slope += share.outer_product(at - offset)
            v[p], gradient[p] = velocity, 4 * n * slope
            x[p] += dt * velocity
            volume[p] *= 1 + dt * gradient[p].trace()

    def run():
        for _ in range(steps):
            step()

    return (x, v, gradient, volume, nodes), run


prepare_fluid_2d = prepare_fluid_3d = prepare_fluid


def prepare_n_body(x, v, steps):
    n, x, v = len(x), vectors(x), vectors(v)

    @ti.kernel
    def step():
        for i in x:
            here, pull = x[i], ti.Vector.zero(ti.f32, 3)
            for j in range(n):
                apart = x[j] - here
                square = apart.dot(apart) + 0.05**2
                pull += apart * (1 / (square * ti.sqrt(square)))
            v[i] += 0.01 / n * pull
        for i in x:
            x[i] += 0.01 * v[i]

    @ti.kernel
    def energy() -> ti.f32:
        total = 0.0
        for i in v:
            total += 0.5 / n * v[i].norm_sqr()
        return total

    def run():
        for _ in range(steps):
            step()
        return energy()

    return (x, v), run


def prepare_lattice_boltzmann(f, spare, flow, steps):
    _, height, width = f.shape
    f, spare, flow = scalars(f), scalars(spare), vectors(flow)
    moves = ((0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1))
    opposite = (0, 3, 4, 1, 2, 7, 8, 5, 6)
    velocities, weights = ti.Matrix(moves, ti.f32), ti.Vector([16, 4, 4, 4, 4, 1, 1, 1, 1]) / 36

    @ti.kernel
    def stream_and_collide(old: ti.template(), new: ti.template()):
        for y, x in ti.ndrange(height, (1, width - 1)):
            cell = ti.Vector.zero(ti.f32, 9)
            for k in ti.static(range(9)):
                source = y - moves[k][1]
                source = height - 1 if source < 0 else 0 if source == height else source
                cell[k] = old[k, source, x - moves[k][0]]
            density = cell.sum()
            u = velocities.transpose() @ cell / density
            if (x - height // 2) ** 2 + (y - height // 2 - 1) ** 2 < (height // 10) ** 2:
                cell, u = ti.Vector([cell[k] for k in ti.static(opposite)]), 0 * u
            else:
                along = 3 * (velocities @ u)
                cell += 1.85 * (density * weights * (1 + along + 0.5 * along * along - 1.5 * u.dot(u)) - cell)
            flow[y, x] = u
            for k in ti.static(range(9)):
                new[k, y, x] = cell[k]

    def run():
        for _ in range(steps):
            stream_and_collide(f, spare)
            stream_and_collide(spare, f)

    return (f, spare, flow), run


def prepare_option_pricing(visits, price, error, paths, dates):
    rows, visits, price, error = len(visits), scalars(visits), scalars(price), scalars(error)
    drift, spread, discount = (0.05 - 0.2**2 / 2) / dates, 0.2 / math.sqrt(dates), math.exp(-0.05)

    @ti.kernel
    def run():
        total, squares = ti.f64(0.0), ti.f64(0.0)
        for path in range(paths):
            stock, mean = 100.0, 0.0
            for date in range(dates):
                stock *= ti.exp(drift + spread * ti.randn())
                mean += stock / dates
                row = int(rows * (1.9 - stock / 100) / 1.5)
                if path < 20_000 and 0 <= row < rows:
                    visits[row, date] += 1
            payoff = ti.f64(max(mean - 100, 0.0))
            total += payoff
            squares += payoff**2
        price[0] = discount * total / paths
        error[0] = discount * ti.sqrt((squares / paths - (total / paths) ** 2) / paths)

    return (visits, price, error), run


def prepare_path_tracer(image, balls, samples):
    """A ball is its centre, radius, colour and roughness."""
    (height, width, _), count = image.shape, len(balls)
    image, balls = vectors(image), vectors(balls)

    @ti.func
    def nearest_hit(origin, direction):
        hit, distance = -1, 1e30
        for k in range(count):
            toward = balls[k][:3] - origin
            along = toward.dot(direction)
            square = along * along - toward.dot(toward) + balls[k][3] ** 2
            if square > 0 and 1e-3 < along - ti.sqrt(square) < distance:
                hit, distance = k, along - ti.sqrt(square)
        return hit, distance

    @ti.func
    def light_along(direction):
        origin, tint, light = ti.Vector([0, 0.3, 0]), ti.Vector.one(ti.f32, 3), ti.Vector.zero(ti.f32, 3)
        for _ in range(8):
            hit, distance = nearest_hit(origin, direction)
            if hit < 0:
                light = tint * (1 - (0.5 + 0.5 * direction[1]) * ti.Vector([0.6, 0.35, 0]))
                break
            ball = balls[hit]
            origin += distance * direction
            normal = (origin - ball[:3]) / ball[3]
            mirrored = direction - 2 * direction.dot(normal) * normal
            scattered = normal + 0.999 * ti.Vector([ti.randn(), ti.randn(), ti.randn()]).normalized()
            direction = (mirrored + ball[7] * (scattered - mirrored)).normalized()
            tint *= ball[4:7]
        return light

    @ti.kernel
    def run():
        for y, x in image:
            light = ti.Vector.zero(ti.f32, 3)
            for _ in range(samples):
                u, v = x + ti.random() - width / 2, 0.35 * height - y - ti.random()
                light += light_along(ti.Vector([u, v, 1.3 * height]).normalized())
            image[y, x] = ti.sqrt(light / samples)

    return (image, balls), run


def prepare_cloth(x, v, force, dt, steps):
    n, x, v, force = len(x), vectors(x), vectors(v), vectors(force)
    springs = ((0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0))

    @ti.kernel
    def step():
        for i, j in x:
            for di, dj in ti.static(springs):
                k, m = i + di, j + dj
                if k < n and 0 <= m < n:
                    apart, rest = x[k, m] - x[i, j], 0.8 * (di**2 + dj**2) ** 0.5 / n
                    length = apart.norm()
                    direction = apart / length
                    parting = (v[k, m] - v[i, j]).dot(direction)
                    pull = direction * (40.0 * n * n * (length - rest) + 2 * n * parting)
                    force[i, j] += pull
                    force[k, m] -= pull
        for i, j in x:
            velocity = (v[i, j] + dt * (force[i, j] + ti.Vector([0, -9.8, 0]))) * (1 - 2 * dt)
            outward = x[i, j] - ti.Vector([0.5, 0.4, 0.5])
            if outward.norm() < 0.22:
                normal = outward.normalized()
                velocity = 0.9 * (velocity - min(velocity.dot(normal), 0.0) * normal)
            x[i, j] += dt * velocity
            v[i, j], force[i, j] = velocity, 0

    def run():
        for _ in range(steps):
            step()

    return (x, v, force), run


def prepare_position_based_fluid(x, v, guess, push, move, margins, box, steps):
    x, v, guess, move = (vectors(values) for values in (x, v, guess, move))
    push, margins = scalars(push), scalars(margins)
    radius, dt, room = 2.0, 0.04, 16
    scale = 1 / (radius * (1 + 2**-10))
    side = int(box * scale) + 5
    counts, members = ti.field(ti.i32, (side, side)), ti.field(ti.i32, (side, side, room))

    @ti.func
    def cell_of(position):
        return ti.math.clamp(ti.floor(position * scale) + 2, 1, side - 2).cast(ti.i32)

    @ti.func
    def overlap(a, b):
        distance = (a - b).norm()
        depth = max(1 - distance / radius, 0.0)
        return depth**3, (a - b) * (-3 * depth * depth / (radius * distance + 1e-9))

    @ti.kernel
    def predict():
        for i, j in counts:
            counts[i, j] = 0
        for p in x:
            guess[p] = x[p] + dt * (v[p] + ti.Vector([0, -9.8 * dt]))
            cell = cell_of(guess[p])
            members[cell, min(ti.atomic_add(counts[cell], 1), room - 1)] = p

    @ti.kernel
    def relax():
        for p in x:
            here, density, squares, own = guess[p], 0.0, 0.5, ti.Vector.zero(ti.f32, 2)
            home = cell_of(here)
            for around in ti.static(ti.grouped(ti.ndrange((-1, 2), (-1, 2)))):
                for k in range(min(counts[home + around], room)):
                    q = members[home + around, k]
                    if q != p:
                        weight, gradient = overlap(here, guess[q])
                        density, squares, own = (
                            density + weight,
                            squares + gradient.norm_sqr(),
                            own + gradient,
                        )
            push[p] = min(0.6 - density, 0.0) / (squares + own.norm_sqr())
        for p in x:
            here, total = guess[p], ti.Vector.zero(ti.f32, 2)
            home = cell_of(here)
            for around in ti.static(ti.grouped(ti.ndrange((-1, 2), (-1, 2)))):
                for k in range(min(counts[home + around], room)):
                    q = members[home + around, k]
                    _, gradient = overlap(here, guess[q])
                    total += (push[p] + push[q]) * gradient
            move[p] = total
        for p in x:
            guess[p] = ti.math.clamp(guess[p] + move[p], margins[p], box - margins[p])

    @ti.kernel
    def finish():
        for p in x:
            v[p] = 0.998 * (guess[p] - x[p]) / dt
            x[p] = guess[p]

    def run():
        for _ in range(steps):
            predict()
            for _ in range(4):
                relax()
            finish()

    return (x, v, guess, push, move, margins), run
