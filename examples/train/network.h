// A multi-layer perceptron. Each column of a matrix is one sample.
#pragma once

#include <Eigen/Core>
#include <cmath>
#include <memory>
#include <random>
#include <string>
#include <utility>
#include <vector>

using Matrix = Eigen::MatrixXf;

// Because layers have a name(), their ranges read like Linear::forward[fc1].
class Layer {
 public:
  explicit Layer(std::string name) : name_(std::move(name)) {}
  virtual ~Layer() = default;

  const std::string& name() const { return name_; }
  virtual Matrix forward(const Matrix& input) = 0;
  virtual Matrix backward(const Matrix& outputGradient) = 0;
  virtual void update(float /*rate*/) {}

 private:
  std::string name_;
};

class Linear : public Layer {
 public:
  Linear(std::string name, int inputs, int outputs, std::mt19937& random)
      : Layer(std::move(name)), weights_(outputs, inputs), bias_(Eigen::VectorXf::Zero(outputs)) {
    std::normal_distribution<float> normal(0, std::sqrt(2.0f / static_cast<float>(inputs)));
    for (Eigen::Index i = 0; i < weights_.size(); ++i) weights_(i) = normal(random);
  }

  [[autoprof::range]] Matrix forward(const Matrix& input) override {
    input_ = input;
    return (weights_ * input).colwise() + bias_;
  }

  [[autoprof::range]] Matrix backward(const Matrix& outputGradient) override {
    weightGradient_ = outputGradient * input_.transpose();
    biasGradient_ = outputGradient.rowwise().sum();
    return weights_.transpose() * outputGradient;
  }

  [[autoprof::range]] void update(float rate) override {
    weights_ -= rate * weightGradient_;
    bias_ -= rate * biasGradient_;
  }

 private:
  Matrix weights_, weightGradient_, input_;
  Eigen::VectorXf bias_, biasGradient_;
};

class Relu : public Layer {
 public:
  using Layer::Layer;

  [[autoprof::range]] Matrix forward(const Matrix& input) override {
    output_ = input.cwiseMax(0);
    return output_;
  }

  [[autoprof::range]] Matrix backward(const Matrix& outputGradient) override {
    return (output_.array() > 0).select(outputGradient, 0);
  }

 private:
  Matrix output_;
};

class Network {
 public:
  Network(int inputs, int hidden, int classes, unsigned seed) {
    std::mt19937 random(seed);
    layers_.push_back(std::make_unique<Linear>("fc1", inputs, hidden, random));
    layers_.push_back(std::make_unique<Relu>("relu1"));
    layers_.push_back(std::make_unique<Linear>("fc2", hidden, hidden, random));
    layers_.push_back(std::make_unique<Relu>("relu2"));
    layers_.push_back(std::make_unique<Linear>("head", hidden, classes, random));
  }

  [[autoprof::range("forward")]] Matrix forward(Matrix activations) {
    for (const auto& layer : layers_) activations = layer->forward(activations);
    return activations;
  }

  [[autoprof::range("backward")]] void backward(Matrix gradient) {
    for (auto layer = layers_.rbegin(); layer != layers_.rend(); ++layer)
      gradient = (*layer)->backward(gradient);
  }

  [[autoprof::range("optimizer")]] void update(float rate) {
    for (const auto& layer : layers_) layer->update(rate);
  }

 private:
  std::vector<std::unique_ptr<Layer>> layers_;
};
