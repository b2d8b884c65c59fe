// SPDX-License-Identifier: GPL-3.0-or-later
// A SoapySDR device that plays a cf32 file in real time, with no hardware and no sockets.
//
// driver=playback,file=PATH[,overflow=N]. It opens the file anew at each end, so a test can replace
// it. After every N samples it reports an overflow, and loses 1000.
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Formats.hpp>
#include <SoapySDR/Registry.hpp>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <thread>

namespace
{

class playback : public SoapySDR::Device
{
public:
    explicit playback(const SoapySDR::Kwargs& args)
        : d_path(args.at("file")),
          d_overflow(args.count("overflow") ? std::stoll(args.at("overflow")) : 0)
    {
        if (!std::ifstream(d_path))
            throw std::runtime_error("no playback device found");
    }

    size_t getNumChannels(int direction) const override { return direction == SOAPY_SDR_RX; }
    std::vector<std::string> getStreamFormats(int, size_t) const override
    {
        return {SOAPY_SDR_CF32};
    }
    std::vector<std::string> listFrequencies(int, size_t) const override { return {"RF"}; }
    std::vector<std::string> listGains(int, size_t) const override { return {"LNA"}; }
    SoapySDR::RangeList getSampleRateRange(int, size_t) const override { return {{1, 1e8}}; }
    SoapySDR::RangeList getFrequencyRange(int, size_t, const std::string&) const override
    {
        return {{0, 1e10}};
    }
    SoapySDR::Range getGainRange(int, size_t, const std::string&) const override { return {0, 50}; }
    void setSampleRate(int, size_t, double rate) override { d_rate = rate; }
    double getSampleRate(int, size_t) const override { return d_rate; }
    void setFrequency(int, size_t, const std::string&, double hz, const SoapySDR::Kwargs&) override
    {
        d_frequency = hz;
    }
    double getFrequency(int, size_t, const std::string&) const override { return d_frequency; }
    void setGain(int, size_t, const std::string&, double gain) override { d_gain = gain; }
    double getGain(int, size_t, const std::string&) const override { return d_gain; }
    bool hasHardwareTime(const std::string&) const override { return true; }
    long long getHardwareTime(const std::string&) const override { return d_clock * 1e9 / d_rate; }
    size_t getStreamMTU(SoapySDR::Stream*) const override { return 8192; }

    SoapySDR::Stream* setupStream(int, const std::string&, const std::vector<size_t>&,
                                  const SoapySDR::Kwargs&) override
    {
        return reinterpret_cast<SoapySDR::Stream*>(this);
    }

    int activateStream(SoapySDR::Stream*, int, long long, size_t) override
    {
        d_due = std::chrono::steady_clock::now();
        return 0;
    }

    int deactivateStream(SoapySDR::Stream*, int, long long) override { return 0; }

    int readStream(SoapySDR::Stream*, void* const* buffers, size_t room, int& flags,
                   long long& time, long) override
    {
        if (d_overflow && d_unbroken == d_overflow) {
            d_unbroken = 0;
            d_clock += 1000;
            return SOAPY_SDR_OVERFLOW;
        }
        if (d_file.peek() == EOF)
            d_file = std::ifstream(d_path, std::ios::binary);
        const long long wanted = std::min<long long>(
            {static_cast<long long>(room), 8192, d_overflow ? d_overflow - d_unbroken : 8192});
        const int count = d_file.read(static_cast<char*>(buffers[0]), wanted * 8).gcount() / 8;
        flags = SOAPY_SDR_HAS_TIME;
        time = getHardwareTime("");
        d_clock += count;
        d_unbroken += count;
        std::this_thread::sleep_until(
            d_due += std::chrono::nanoseconds(static_cast<long long>(count * 1e9 / d_rate)));
        return count;
    }

private:
    const std::string d_path;
    const long long d_overflow;
    std::ifstream d_file;
    std::chrono::steady_clock::time_point d_due;
    double d_rate = 1e6, d_frequency = 0, d_gain = 0;
    long long d_clock = 0, d_unbroken = 0;
};

const SoapySDR::Registry registration(
    "playback",
    [](const SoapySDR::Kwargs& args) { return SoapySDR::KwargsList(args.count("file"), args); },
    [](const SoapySDR::Kwargs& args) -> SoapySDR::Device* { return new playback(args); },
    SOAPY_SDR_ABI_VERSION);

} // namespace
