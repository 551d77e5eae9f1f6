/* libtess2: outlines that have holes or cross, cut into triangles, convex polygons and boundaries on a half-edge mesh. */
#include "tesselator.h"
#include "workload.h"

enum { ROUNDS = 40, MOST_POINTS = 4096 };

static float random_fraction(void) { return (float)random_below(1 << 16) / (1 << 16); }

/* A ring of `count` points, whose distance from the centre wanders between half of `radius` and all of it. */
static void add_blob(TESStesselator *tess, float x, float y, float radius, int count, int direction) {
    static float points[MOST_POINTS][2];
    /* A rotation by about a turn over `count`, from the tangent of half its angle. */
    double tangent = direction * 3.14159 / count, scale = 1 + tangent * tangent;
    double cosine = (1 - tangent * tangent) / scale, sine = 2 * tangent / scale, dx = 1, dy = 0, reach = 0.75;
    for (int i = 0; i < count; i++) {
        reach += (random_fraction() - (reach - 0.5) * 2) / 16;
        points[i][0] = (float)(x + dx * radius * reach);
        points[i][1] = (float)(y + dy * radius * reach);
        double turned = dx * cosine - dy * sine;
        dy = dx * sine + dy * cosine;
        dx = turned;
    }
    tessAddContour(tess, 2, points, sizeof points[0], count);
}

/* A page of letters: many small outlines, each with a hole. */
static void add_page(TESStesselator *tess) {
    for (int row = 0; row < 10; row++)
        for (int column = 0; column < 16; column++) {
            add_blob(tess, 20.0f * column, 20.0f * row, 9, 16 + random_below(24), 1);
            add_blob(tess, 20.0f * column, 20.0f * row, 3, 8 + random_below(8), -1);
        }
}

/* A map: one long coast around some lakes. */
static void add_map(TESStesselator *tess) {
    add_blob(tess, 0, 0, 1000, MOST_POINTS, 1);
    for (int lake = 0; lake < 25; lake++)
        add_blob(tess, 120.0f * (lake % 5 - 2), 120.0f * (lake / 5 - 2), 50, 60, -1);
}

/* Shapes that lie over each other, so that the sweep must split edges. */
static void add_pile(TESStesselator *tess) {
    for (int shape = 0; shape < 40; shape++) {
        float x = 400 * random_fraction(), y = 400 * random_fraction();
        add_blob(tess, x, y, 40 + 100 * random_fraction(), 24, shape % 4 ? 1 : -1);
    }
}

static const struct {
    const char *name;
    void (*add)(TESStesselator *);
    int rule, element, corners;
} jobs[] = {
    {"page", add_page, TESS_WINDING_NONZERO, TESS_POLYGONS, 3},
    {"map", add_map, TESS_WINDING_ODD, TESS_CONNECTED_POLYGONS, 6},
    {"pile", add_pile, TESS_WINDING_ODD, TESS_POLYGONS, 3},
    {"union", add_pile, TESS_WINDING_POSITIVE, TESS_BOUNDARY_CONTOURS, 2},
    {"overlap", add_pile, TESS_WINDING_ABS_GEQ_TWO, TESS_POLYGONS, 8},
};

int main(int argc, char **argv) {
    size_t rounds = (ROUNDS * percent_argument(argc, argv) + 99) / 100;
    for (size_t job = 0; job < COUNT(jobs); job++) {
        size_t vertices = 0, elements = 0;
        size_t indices = jobs[job].corners * (jobs[job].element == TESS_CONNECTED_POLYGONS ? 2 : 1);
        uint64_t sum = 0;
        for (size_t round = 0; round < rounds; round++) {
            TESStesselator *tess = tessNewTess(NULL);
            REQUIRE(tess != NULL);
            jobs[job].add(tess);
            REQUIRE(tessTesselate(tess, jobs[job].rule, jobs[job].element, jobs[job].corners, 2, NULL));
            vertices += tessGetVertexCount(tess);
            elements += tessGetElementCount(tess);
            sum = checksum(sum, tessGetVertices(tess), tessGetVertexCount(tess) * 2 * sizeof(TESSreal));
            sum = checksum(sum, tessGetElements(tess), tessGetElementCount(tess) * indices * sizeof(TESSindex));
            tessDeleteTess(tess);
        }
        printf("%-8s %7zu vertices %7zu elements %016llx\n", jobs[job].name, vertices, elements, (unsigned long long)sum);
    }
    return 0;
}
