Collections:
- Name: Weather GAN
  README: configs/weather_gan/README.md
Models:
- Name: weather-gan
  In Collection: Weather GAN
  Config: configs/weather_gan/weather-gan.py
