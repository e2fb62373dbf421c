/* The real transform of a square matrix, beside cuFFT with a plan and device memory that it keeps;
 * and that of jagged rows. */
#include "child.hpp"
#include "device.hpp"

#include <algorithm>
#include <complex>
#include <cstring>
#include <ferry/fft.h>

#ifdef FERRY_WITH_CUFFT
#include <cufft.h>
#endif

namespace {

using bin = std::complex<float>;

template <class T> std::vector<T *> rows_of(int count, int length) {
    std::vector<T *> rows(count);
    for (T *&row : rows) row = static_cast<T *>(allocate(memory::heap, length * sizeof(T)));
    return rows;
}

/* A column times a row, so that its spectrum is the product of two that are quick to sum. */
struct matrix {
    const int side = static_cast<int>(scaled(8192)), bins = side / 2 + 1;
    const int64_t bytes = int64_t{side} * side * int64_t{sizeof(float)};
    const int64_t spectrum_bytes = int64_t{side} * bins * int64_t{sizeof(bin)};
    std::vector<float *> rows = rows_of<float>(side, side);
    std::vector<bin *> spectrum = rows_of<bin>(side, bins);
    std::vector<bin> of_column = transform_of(0), of_row = transform_of(1);

    matrix() {
        parallel_for(side, [&](int64_t i) {
            for (int j = 0; j < side; j++) rows[i][j] = factor(0, i) * factor(1, j);
        });
    }

    ferry::array<float, 2> upload() const {
        return ferry::array<float, 2>(ferry_rows2(rows.data(), side, side));
    }

    static float factor(int axis, int64_t i) {
        return static_cast<float>(hash(2 * i + axis) % 2001) / 1000 - 1;
    }

    std::vector<bin> transform_of(int axis) const {
        std::vector<bin> result(side);
        std::vector<std::complex<double>> turns(side);
        for (int i = 0; i < side; i++) turns[i] = std::polar(1.0, -2 * M_PI * i / side);
        parallel_for(side, [&](int64_t k) {
            std::complex<double> sum = 0;
            for (int i = 0; i < side; i++)
                sum += turns[i * k & (side - 1)] * double{factor(axis, i)};
            result[k] = bin(sum);
        });
        return result;
    }

    /* A typical bin has the size side / 3. */
    bool is_spectrum(const std::function<const bin *(int64_t)> &row_at) const {
        const float tolerance = static_cast<float>(side) * 1e-3F;
        return parallel_all(side, [&](int64_t i) {
            const bin *row = row_at(i);
            for (int k = 0; k < bins; k++)
                if (!(norm(row[k] - of_column[i] * of_row[k]) < tolerance * tolerance))
                    return false;
            return true;
        });
    }

    outcome on_host() const {
        const auto spoil_row = [this](int64_t i) { std::fill_n(spectrum[i], bins, 0); };
        return {[this, spoil_row] { parallel_for(side, spoil_row); },
                [this] { return is_spectrum([&](int64_t i) { return spectrum[i]; }); }};
    }

    outcome on_device(void *values) const {
        return {[this, values] { set_on_device(values, 0, spectrum_bytes); },
                [this, values] {
                    const bin *first = static_cast<const bin *>(fetch(values, spectrum_bytes));
                    return is_spectrum([&](int64_t i) { return first + i * bins; });
                }};
    }
};

const matrix &the_matrix() {
    static const matrix data;
    return data;
}

/* Transforms in the side stream, and waits. It is empty where there is no cuFFT to run. */
std::function<void(void *spectrum, void *values)> cufft_for([[maybe_unused]] int side) {
#ifdef FERRY_WITH_CUFFT
    if (on_gpu()) {
        static cufftHandle plan;
        static const cufftResult planned = cufftPlan2d(&plan, side, side, CUFFT_R2C);
        check_cuda(planned);
        check_cuda(cufftSetStream(plan, side_stream()));
        return [](void *spectrum, void *values) {
            check_cuda(cufftExecR2C(plan, static_cast<cufftReal *>(values),
                                    static_cast<cufftComplex *>(spectrum)));
            wait_for(side_stream());
        };
    }
#endif
    return {};
}

using spectrum_array = ferry::array<bin, 2>;

spectrum_array transformed(const ferry_array *values) {
    return spectrum_array::from(ferry_fft, values, 2, FERRY_FORWARD, nullptr);
}

void time_on_device() {
    const matrix &data = the_matrix();
    const ferry::array<float, 2> values = data.upload();
    const spectrum_array spectrum = transformed(values);
    const outcome result = data.on_device(ferry_values(spectrum));
    ferry_options options = {};
    options.stream = side_stream();
    const auto by_ferry = [&] {
        check(ferry_fft_into(spectrum.get(), values, 2, FERRY_FORWARD, &options));
        wait_for(options.stream);
    };
    measure(FERRY, data.bytes, {by_ferry, result});
    if (const auto cufft = cufft_for(data.side))
        measure({"cuFFT", 0.95}, data.bytes,
                {[&] { cufft(ferry_values(spectrum), ferry_values(values)); }, result});
}

/* Ferry makes and frees its arrays every time. The rival packs as the expert does. */
void time_rows_to_rows() {
    const matrix &data = the_matrix();
    const auto by_ferry = [&] {
        transformed(data.upload())
            .download(ferry_rows2(data.spectrum.data(), data.side, data.bins));
    };
    measure(FERRY, data.bytes, {by_ferry, data.on_host()});
    const auto cufft = cufft_for(data.side);
    if (!cufft) return;
    char *pinned = scratch(memory::pinned, data.spectrum_bytes);
    char *values = scratch(memory::device, data.bytes + data.spectrum_bytes);
    const int64_t row_bytes = data.bytes / data.side, bins_bytes = data.spectrum_bytes / data.side;
    const auto by_hand = [&] {
        parallel_for(data.side,
                     [&](int64_t i) { memcpy(pinned + i * row_bytes, data.rows[i], row_bytes); });
        copy_and_wait(values, pinned, data.bytes);
        cufft(values + data.bytes, values);
        copy_and_wait(pinned, values + data.bytes, data.spectrum_bytes);
        parallel_for(data.side, [&](int64_t i) {
            std::copy_n(reinterpret_cast<bin *>(pinned + i * bins_bytes), data.bins,
                        data.spectrum[i]);
        });
    };
    measure({"cuFFT", NO_SLOWER, 0, true}, data.bytes, {by_hand, data.on_host()});
}

/* Eight rows of each length from 1 to 1,000. Each has a single 1, so its bins have a formula. */
struct jagged_rows {
    std::vector<int64_t> offsets = {0}, bin_offsets = {0};
    std::vector<float> values;
    std::vector<bin> bins;

    jagged_rows() {
        const int64_t lengths = scaled(1000);
        for (int64_t row = 0; row < 8 * lengths; row++) {
            const int64_t length = 1 + row % lengths;
            offsets.push_back(offsets.back() + length);
            bin_offsets.push_back(bin_offsets.back() + length / 2 + 1);
            values.resize(offsets.back());
            values[offsets[row] + length / 3] = 1;
        }
        bins.resize(bin_offsets.back());
    }

    int64_t count() const {
        return static_cast<int64_t>(offsets.size()) - 1;
    }

    bool is_spectrum(const spectrum_array &spectrum) {
        spectrum.download(ferry_csr(bins.data(), count(), bin_offsets.data()));
        return parallel_all(count(), [this](int64_t row) {
            const int64_t length = offsets[row + 1] - offsets[row], place = length / 3;
            const double angle =
                -2 * M_PI * static_cast<double>(place) / static_cast<double>(length);
            for (int k = 0; k <= length / 2; k++)
                if (!(abs(bins[bin_offsets[row] + k] - bin(std::polar(1.0, angle * k))) < 1e-5F))
                    return false;
            return true;
        });
    }
};

void time_jagged_rows(bool is_first) {
    jagged_rows data;
    const ferry_host zeros = ferry_csr(data.bins.data(), data.count(), data.bin_offsets.data());
    const ferry::array<float, 2> values(
        ferry_csr(data.values.data(), data.count(), data.offsets.data()));
    const spectrum_array spectrum(zeros);
    const job transform = {
        [&] { check(ferry_fft_into(spectrum.get(), values, 1, FERRY_FORWARD, nullptr)); },
        {[&] { check(ferry_reset(spectrum.get(), &zeros, nullptr)); },
         [&] { return data.is_spectrum(spectrum); }}};
    const int64_t bytes = data.offsets.back() * int64_t{sizeof(float)};
    if (is_first)
        measure_first(bytes, transform, 3);
    else
        measure(FERRY, bytes, transform);
}

const role first_transform("first transform", [] { time_jagged_rows(true); });

const table fft([] {
#ifndef FERRY_WITH_FFTW
    if (!on_gpu()) return;
#endif
#ifndef FERRY_WITH_CUFFT
    if (on_gpu()) return;
#endif
    run_case("fft: on the device", time_on_device);
    run_case("fft: from host rows to host rows", time_rows_to_rows);
    run_case("fft: the first of 1000 lengths", [] {
        run_child(first_transform, {0, {"CUDA_CACHE_DISABLE=1"}});
    });
    run_case("fft: a repeat of 1000 lengths", [] { time_jagged_rows(false); });
});

} // namespace
