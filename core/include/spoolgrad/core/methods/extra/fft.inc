// Part of class Tensor: the short-time Fourier transform.

/// See stft.h.
Tensor stft(int64_t n_fft, std::optional<int64_t> hop_length = std::nullopt,
            std::optional<int64_t> win_length = std::nullopt,
            const std::optional<Tensor>& window = {}, bool center = true,
            std::string_view pad_mode = "reflect", bool normalized = false,
            std::optional<bool> onesided = std::nullopt,
            std::optional<bool> return_complex = std::nullopt,
            std::optional<bool> align_to_window = std::nullopt) const;
Tensor stft(int64_t n_fft, std::optional<int64_t> hop_length, std::optional<int64_t> win_length,
            const std::optional<Tensor>& window, bool normalized,
            std::optional<bool> onesided = std::nullopt,
            std::optional<bool> return_complex = std::nullopt,
            std::optional<bool> align_to_window = std::nullopt) const;
Tensor istft(int64_t n_fft, std::optional<int64_t> hop_length = std::nullopt,
             std::optional<int64_t> win_length = std::nullopt,
             const std::optional<Tensor>& window = {}, bool center = true, bool normalized = false,
             std::optional<bool> onesided = std::nullopt,
             std::optional<int64_t> length = std::nullopt, bool return_complex = false) const;
