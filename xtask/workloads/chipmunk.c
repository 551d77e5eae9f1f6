/* Chipmunk: rigid bodies that pile up, tumble in a drum and hang in chains, with rays cast among them. */
#include "chipmunk/chipmunk.h"
#include "workload.h"

enum { STEPS = 560, MOST_BODIES = 1024 };

static cpBody *bodies[MOST_BODIES];
static size_t body_count;

static cpBody *add_body(cpSpace *space, cpVect position, uint32_t kind) {
    REQUIRE(body_count < MOST_BODIES);
    cpBody *body = bodies[body_count++] = cpSpaceAddBody(space, cpBodyNew(0, 0));
    cpBodySetPosition(body, position);
    cpFloat size = 4 + random_below(32) / 16.0;
    cpVect corners[] = {{size, 0}, {size / 3, size}, {-size, size / 2}, {-size, -size / 2}, {size / 3, -size}};
    cpShape *shape = kind == 0   ? cpCircleShapeNew(body, size, cpvzero)
                     : kind == 1 ? cpBoxShapeNew(body, 2 * size, 1.5 * size, 0.25)
                     : kind == 2 ? cpPolyShapeNew(body, COUNT(corners), corners, cpTransformIdentity, 0)
                                 : cpSegmentShapeNew(body, cpv(-size / 2, 0), cpv(size / 2, 0), size / 2);
    cpSpaceAddShape(space, shape);
    cpShapeSetDensity(shape, 0.01);
    cpShapeSetFriction(shape, 0.6);
    cpShapeSetElasticity(shape, 0.2);
    return body;
}

static void add_walls(cpSpace *space, cpBody *body, cpFloat half) {
    cpVect corners[] = {{-half, -half}, {half, -half}, {half, half}, {-half, half}};
    for (int i = 0; i < 4; i++)
        cpShapeSetFriction(cpSpaceAddShape(space, cpSegmentShapeNew(body, corners[i], corners[(i + 1) % 4], 5)), 1);
}

static void add_grid(cpSpace *space, int side, cpFloat bottom) {
    for (int i = 0; i < side * side; i++) {
        cpFloat x = 13 * (i % side - side / 2) + random_below(16) / 16.0;
        add_body(space, cpv(x, bottom + 13 * (i / side)), random_below(4));
    }
}

static void pile(cpSpace *space) {
    add_walls(space, cpSpaceGetStaticBody(space), 180);
    add_grid(space, 24, -168);
}

static void drum(cpSpace *space) {
    cpBody *drum = cpSpaceAddBody(space, cpBodyNewKinematic());
    cpBodySetAngularVelocity(drum, 0.6);
    add_walls(space, drum, 130);
    add_grid(space, 18, -118);
}

static void chains(cpSpace *space) {
    for (int chain = 0; chain < 16; chain++) {
        cpBody *previous = cpSpaceGetStaticBody(space);
        for (int link = 0; link < 20; link++) {
            cpVect position = cpv(30 * chain - 240 + 10 * link, 150 - 10 * link), joint = cpvadd(position, cpv(-5, 5));
            cpBody *body = add_body(space, position, link % 2);
            cpVect anchor = link ? cpvzero : joint;
            cpSpaceAddConstraint(space, chain % 4 == 0   ? cpPivotJointNew(previous, body, joint)
                                        : chain % 4 == 1 ? cpPinJointNew(previous, body, anchor, cpvzero)
                                        : chain % 4 == 2 ? cpSlideJointNew(previous, body, anchor, cpvzero, 0, 15)
                                                         : cpDampedSpringNew(previous, body, anchor, cpvzero, 12, 300, 5));
            cpSpaceAddConstraint(space, cpRotaryLimitJointNew(previous, body, -1, 1));
            previous = body;
        }
    }
}

static void simulate(const char *name, void (*fill)(cpSpace *), size_t steps) {
    cpSpace *space = cpSpaceNew();
    cpSpaceSetGravity(space, cpv(0, -100));
    body_count = 0;
    fill(space);
    size_t hits = 0;
    for (size_t step = 0; step < steps; step++) {
        cpSpaceStep(space, 1.0 / 60);
        for (int ray = 0; ray < 8; ray++) {
            cpSegmentQueryInfo hit;
            cpVect end = cpv(random_below(200) - 100.0, random_below(200) - 100.0);
            hits += cpSpaceSegmentQueryFirst(space, cpv(0, 100), end, 0, CP_SHAPE_FILTER_ALL, &hit) != NULL;
        }
    }
    uint64_t sum = 0;
    cpFloat energy = 0;
    for (size_t i = 0; i < body_count; i++) {
        cpVect position = cpBodyGetPosition(bodies[i]);
        sum = checksum(sum, &position, sizeof position);
        energy += cpBodyKineticEnergy(bodies[i]);
    }
    REQUIRE(isfinite(energy));
    printf("%-6s %4zu bodies, energy %12.3f, %5zu hits, %016llx\n", name, body_count, energy, hits,
           (unsigned long long)sum);
}

int main(int argc, char **argv) {
    size_t steps = STEPS * percent_argument(argc, argv) / 100;
    simulate("pile", pile, steps);
    simulate("drum", drum, steps);
    simulate("chains", chains, steps);
    return 0;
}
